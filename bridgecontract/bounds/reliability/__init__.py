"""How far predicted probabilities lie from observed rates: calibration error and bias."""
