"""Bridges from a surrogate loss to the loss of a decision."""
