"""What the kinds of linear model share."""
