"""Bounds that hold over a set of deployment populations."""
