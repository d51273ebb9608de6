"""Correlations: of a pair, of every pair, and the difference between two."""
