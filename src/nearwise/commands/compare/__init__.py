"""`compare`: cross-validate models, values of k and column subsets."""
