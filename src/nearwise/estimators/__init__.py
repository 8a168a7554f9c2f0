"""Classes that follow scikit-learn's conventions."""
