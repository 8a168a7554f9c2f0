"""Splits, the sweep over k, automatic choices, and what to set aside."""
