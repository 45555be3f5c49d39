"""Reading fitted scikit-learn estimators."""
