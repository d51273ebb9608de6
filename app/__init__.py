"""Fitline: correlation and regression over HTTP."""
