"""Correlation coefficients and their tests."""
