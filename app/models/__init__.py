"""The model, the estimators that fit it, its summary and its stored record."""
