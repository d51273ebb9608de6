"""The stored and exported form of models and data sets."""
