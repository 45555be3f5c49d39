"""Targets and metrics, with their arithmetic and their wording. Importing them loads no NumPy."""
