"""Test statistics and their distributions."""
