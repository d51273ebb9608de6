"""From raw cells to numbers, dates, logicals and categories."""
