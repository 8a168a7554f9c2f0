"""`study`: describe, rank, cluster and compare, as one report."""
