"""Regret against comparators that no model stands for: the best threshold and the Bayes rule."""
