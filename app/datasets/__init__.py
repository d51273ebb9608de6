"""Stored tables: uploaded ones, whose cells are kept, and Parquet files that are used where they lie."""
