"""What the kinds of generalised linear model share."""
