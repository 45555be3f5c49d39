"""Bounds on the mean of one sample, and the summaries that they work on."""
