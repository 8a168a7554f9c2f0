"""From files to columns or arrays, and back."""
