"""Measurements behind docs/performance.md, docs/accuracy.md and docs/diagnostics.md."""
