"""From a photo to the numbers written on it.

Where a constant in this package gives no other origin, it was chosen on the tuning pictures that
docs/benchmarks.md describes, never on those set aside.
"""
