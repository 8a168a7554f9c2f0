"""The models for tables: neighbours in a learned distance, boosted trees, and the two blended."""
