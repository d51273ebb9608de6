"""What a user asks for: correlate, fit, diagnose, predict, compare and simulate."""
