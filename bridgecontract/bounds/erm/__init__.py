"""Bounds for a model that was chosen by its risk on a sample."""
