"""Pictures and the report. Only the picture routes import this package, and only when first asked."""
