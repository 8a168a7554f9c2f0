"""The rows that `neighbours` searches, under a plain distance or a model's own."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from nearwise import progress
from nearwise.commands.neighbours.options import NeighboursOptions
from nearwise.commands.source import trained_predictor
from nearwise.errors import InputError
from nearwise.kernels.arrays import Matrix
from nearwise.models.knn.metric import FittedMetric
from nearwise.models.neighbour_model import NeighbourModel
from nearwise.models.predictor import Predictor
from nearwise.models.storage.archive import Stamp
from nearwise.models.streaming import rows_named
from nearwise.progress import option
from nearwise.search.index import Index
from nearwise.tables.dataset import Dataset, RowNames
from nearwise.tables.features import Features
from nearwise.tables.infer.column_types import FREE_TEXT
from nearwise.tables.infer.loading import load_training
from nearwise.tables.naming import listing, with_vectors
from nearwise.tables.recipe import ColumnSpec, Recipe


@dataclass(frozen=True, eq=False)
class Searched:
    """The rows to search, indexed, and the way to prepare queries for them."""

    recipe: Recipe
    names: RowNames
    index: Index
    embed: Callable[[Features], Matrix]
    """Turns an input's rows into queries for the index."""
    distance: str
    """The metric's name, or that of a model with a distance of its own."""
    any_size: bool = False
    """Whether pictures of another size can be searched for."""
    origin: Stamp | None = None
    """The model file that holds the rows, from which a Dask worker can read them."""

    def queries(self, rows: Dataset) -> Matrix:
        if rows.features.image != self.recipe.image and not self.any_size:
            raise InputError(
                f"The pictures of {rows.name} are not of the size of those searched. "
                f"Scale them, or search a model that was fitted with {option('model', 'shape')}."
            )
        with rows_named(rows):
            return self.embed(rows.features)


def open_searched(data: object, input: object, options: NeighboursOptions) -> Searched:
    # Here k is how many rows to list, which a model's own k does not settle.
    predictor = trained_predictor(data, options, own=["k"])
    if predictor is not None:
        return _of_model(predictor)
    dataset = load_training(
        data, options.reading, options.table, input=input, need_label=False, searching=True
    )
    if not options.table.columns:
        dataset = _only_vectors(dataset)
    _refuse_free_text(dataset, options)
    with rows_named(dataset):
        fitted = FittedMetric.learn(dataset.features, options.metric, options.scale)
        index = Index(fitted.embed(dataset.features), fitted.metric)
    return Searched(dataset.recipe, dataset.row_names, index, fitted.embed, fitted.name)


def _refuse_free_text(dataset: Dataset, options: NeighboursOptions) -> None:
    """Refuse a table of nothing but free text: a plain distance would put all its rows 1 apart."""
    used = dataset.recipe.used
    unique = (spec.why == FREE_TEXT or len(spec.categories) == len(dataset) > 2 for spec in used)
    if all(unique) and not options.table.categorical:
        raise InputError(
            f"{dataset.name} has only free text to search by ({listing(spec.name for spec in used)}), and "
            "the distances do not read words. Give a column of vectors made from the texts, or name it in "
            f"{option('categorical')} to find exact copies."
        )


def _only_vectors(dataset: Dataset) -> Dataset:
    """If the table has one column of vectors, keep only that: the other columns just describe the rows."""
    names, recipe = [column.name for column in dataset.features.columns], dataset.recipe
    vectors = [name.removesuffix("[0]") for name in names if name.endswith("[0]")]
    items = set(with_vectors(vectors, names))
    if len(vectors) != 1 or not 1 < len(items) < len(names):
        return dataset
    progress.note(f'Searching by the vectors in "{vectors[0]}" alone. {option("columns")} chooses others.')
    specs = (
        spec
        if spec.name in items or spec.kind == "ignored"
        else ColumnSpec(spec.name, "ignored", "no vector")
        for spec in recipe.specs
    )
    features = dataset.features.select([at for at, name in enumerate(names) if name in items])
    return replace(dataset, recipe=replace(recipe, specs=tuple(specs)), features=features)


def _of_model(predictor: Predictor) -> Searched:
    model = predictor.model
    if not isinstance(model, NeighbourModel):
        raise InputError(
            f"This model is {model.title}, which keeps no rows to search. Give its training data instead."
        )
    index, settings = model.index, model.settings
    rows = np.arange(len(index.rows))
    ids, positions = predictor.training.ids_of(rows), predictor.training.numbers(rows) - 1
    names = RowNames("Row", None if ids is None else pl.Series(ids), {}, positions, len(rows))
    distance = settings.metric if "metric" in model.options else settings.model
    return Searched(
        predictor.recipe, names, index, model.queries, distance, model.reads_pictures, predictor.origin
    )
