"""The mean of the F1 scores of many classes."""
