"""`describe`: classes, columns, gaps and duplicates."""
