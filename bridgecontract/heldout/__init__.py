"""From held-out rows to stored evidence."""
