"""Rows with no label, with a judge's score in its place, or with several labels."""
