"""From a model's name to its class, imported on first use: some of them bring scikit-learn."""

from importlib import import_module

from nearwise.models.base import Model
from nearwise.models.settings import Settings
from nearwise.tables.features import Examples


def model_class(name: str) -> type[Model]:
    """`knn` is `models.knn.KnnModel`, and so on for each `ModelName`."""
    module = f"{name}.model" if name in ("knn", "shape") else name
    found: type[Model] = getattr(import_module(f"nearwise.models.{module}"), f"{name.capitalize()}Model")
    return found


def fit_model(examples: Examples, settings: Settings) -> Model:
    """`settings.model` must name a model: `selection.auto` settles "auto"."""
    return model_class(settings.model).fit(examples, settings)
