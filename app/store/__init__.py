"""Models in a database: SQLite, PostgreSQL or memory, through the same code."""
