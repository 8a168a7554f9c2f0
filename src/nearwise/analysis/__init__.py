"""Describing, comparing, ranking and clustering."""
