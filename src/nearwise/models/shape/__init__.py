"""Neighbours by the shape of a picture's strokes."""
