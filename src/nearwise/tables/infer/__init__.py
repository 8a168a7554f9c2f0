"""Deciding, on the training file, what each column is."""
