"""One exact index."""
