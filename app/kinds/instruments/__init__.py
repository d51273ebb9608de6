"""What the two kinds with instruments share."""
