"""Builds the standard digit model that the package ships: `python -m nearwise.photos.training`."""
