"""What a caller can ask for, free of HTTP. Each takes a `Context` and a request, and gives a result."""
