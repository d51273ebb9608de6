"""Running a computation over partitions, where it can be stopped. Nothing here knows what is computed."""
