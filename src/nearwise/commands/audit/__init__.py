"""`audit`: wrong labels, duplicates, outliers and leaks."""
