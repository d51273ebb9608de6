"""A fitted model: its estimates, their covariance, its predictor, and the questions that it supports."""
