"""Expressions in SQL. Users' names and labels enter it only through a dialect's quoting."""
