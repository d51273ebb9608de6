"""Least squares over blocks of rows."""
