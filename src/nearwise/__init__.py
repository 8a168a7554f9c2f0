"""Label handwritten digits and table rows by their nearest examples."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nearwise.api.cluster import cluster
    from nearwise.api.compare import compare
    from nearwise.api.describe import describe
    from nearwise.api.explain import explain
    from nearwise.api.fit import fit, load
    from nearwise.api.predict import predict
    from nearwise.api.rank import rank
    from nearwise.api.read import read
    from nearwise.api.study import study
    from nearwise.errors import InputError
    from nearwise.estimators.classifier import KNeighborsClassifier
    from nearwise.estimators.neighbours import NearestNeighbors
    from nearwise.estimators.shape import ShapeClassifier, ShapeFeatures
    from nearwise.estimators.validated import KNeighborsClassifierCV

# Each name is imported on first use, so that a program pays only for the libraries behind what it calls.
_HOMES = {
    "InputError": "errors",
    "KNeighborsClassifier": "estimators.classifier",
    "KNeighborsClassifierCV": "estimators.validated",
    "NearestNeighbors": "estimators.neighbours",
    "ShapeClassifier": "estimators.shape",
    "ShapeFeatures": "estimators.shape",
    "cluster": "api.cluster",
    "compare": "api.compare",
    "describe": "api.describe",
    "explain": "api.explain",
    "fit": "api.fit",
    "load": "api.fit",
    "predict": "api.predict",
    "rank": "api.rank",
    "read": "api.read",
    "study": "api.study",
}

__all__ = [
    "InputError",
    "KNeighborsClassifier",
    "KNeighborsClassifierCV",
    "NearestNeighbors",
    "ShapeClassifier",
    "ShapeFeatures",
    "cluster",
    "compare",
    "describe",
    "explain",
    "fit",
    "load",
    "predict",
    "rank",
    "read",
    "study",
]


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("nearwise")
    if name not in _HOMES:
        raise AttributeError(f"module 'nearwise' has no attribute {name!r}")
    return getattr(import_module(f"nearwise.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
