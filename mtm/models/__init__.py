"""The estimators: thin scikit-learn interfaces to `mtm.inference` and `mtm.analysis`."""
