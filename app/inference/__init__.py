"""Tests of a model's terms, and of one model against another."""
