"""Label handwritten digits and table rows by their nearest examples."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from nearwise.commands.cluster.run import cluster
    from nearwise.commands.compare.run import compare
    from nearwise.commands.describe.run import describe
    from nearwise.commands.explain.run import explain
    from nearwise.commands.fit.run import fit, load
    from nearwise.commands.predict.run import predict
    from nearwise.commands.rank.run import rank
    from nearwise.commands.read.run import read
    from nearwise.commands.study.run import study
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
    "cluster": "commands.cluster.run",
    "compare": "commands.compare.run",
    "describe": "commands.describe.run",
    "explain": "commands.explain.run",
    "fit": "commands.fit.run",
    "load": "commands.fit.run",
    "predict": "commands.predict.run",
    "rank": "commands.rank.run",
    "read": "commands.read.run",
    "study": "commands.study.run",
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
