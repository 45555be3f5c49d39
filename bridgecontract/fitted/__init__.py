"""Contracts from a fitted model, and the spans that it lets us measure."""
