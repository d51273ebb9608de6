"""From an uploaded file or JSON to typed columns, and back to CSV."""
