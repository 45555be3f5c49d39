"""Errors, rounding, arrays, files and figures: what every layer may use."""
