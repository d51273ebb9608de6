"""The parts of a nonlinear model: its starting values, and its curve as a predictor."""
