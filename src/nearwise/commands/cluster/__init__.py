"""`cluster`: find groups in the rows."""
