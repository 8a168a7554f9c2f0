"""From typed columns to matrices."""
