"""What the kinds with random effects share."""
