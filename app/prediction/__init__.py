"""What a model says of new rows: predictions, curves and simulated responses."""
