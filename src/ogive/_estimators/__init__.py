"""The scikit-learn estimators, and fitting many data sets."""
