"""A model's rows as a fit sees them: the response, the weights, and what each row stands for."""
