"""The mathematics: arrays in, numbers out. Nothing here knows a column's name."""
