"""The endpoints. Each declares its path and its shapes, and hands the request to an operation."""
