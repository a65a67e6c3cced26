"""Classifiers: fitted with scikit-learn, stored and run as plain arrays."""
