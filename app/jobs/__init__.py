"""Running the jobs that wait in the database."""
