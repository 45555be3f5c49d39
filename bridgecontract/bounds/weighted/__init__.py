"""Metrics that are no mean, on rows with sampling weights. No bound here draws at random."""
