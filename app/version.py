"""Apart from the package's own module, which the readers' child processes import and must find quick."""

from importlib.metadata import version

__version__ = version("fitline")


# The format of what is stored: the database's tables, and the records in them.
FORMAT = 4
