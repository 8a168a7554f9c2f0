"""Generated and compiled loops."""
