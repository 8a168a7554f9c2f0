"""Predict classes and numbers for table rows, and label digits, by their nearest examples."""

from importlib import import_module

import lazy_loader

# A program pays only for the libraries behind what it calls.
_public, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)


def __getattr__(name: str) -> object:
    return import_module("importlib.metadata").version("nearwise") if name == "__version__" else _public(name)
