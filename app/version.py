"""Apart from the package's own module, which the readers' child processes import and must find quick."""

from importlib.metadata import version

__version__ = version("fitline")
