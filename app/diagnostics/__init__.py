"""Whether a model's assumptions hold, and what to do if not."""
