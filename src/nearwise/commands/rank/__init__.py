"""`rank`: which columns tell the classes apart."""
