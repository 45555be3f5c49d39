"""Bounds on a mixture of strata."""
