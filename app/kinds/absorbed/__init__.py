"""What the kinds with fixed effects share."""
