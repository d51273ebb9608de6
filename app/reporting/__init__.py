"""A model as people and programs read it."""
