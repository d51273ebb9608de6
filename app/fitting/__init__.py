"""From a request to a fitted model: choosing the kind, the rows and the design."""
