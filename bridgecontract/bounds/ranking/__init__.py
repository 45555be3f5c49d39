"""How well a score ranks positive rows above negative ones: AUC and KS."""
