"""What unlabeled rows from deployment show about a shift."""
