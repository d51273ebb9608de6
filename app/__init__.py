"""Fitline: correlation and regression over HTTP."""

from importlib.metadata import version

__version__ = version("fitline")
