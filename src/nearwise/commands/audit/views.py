"""The distances under which an audit looks for duplicates, leaks and outliers."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from nearwise.commands.audit.spacing import Spacing
from nearwise.kernels.arrays import Int64s, Matrix
from nearwise.models.fingerprints import fingerprints
from nearwise.models.knn.metric import FittedMetric, mixed
from nearwise.models.neighbour_model import NeighbourModel
from nearwise.tables.features import Column, Features


@dataclass(frozen=True, eq=False)
class View:
    """The rows under one distance. `any_size` says whether `embed` takes pictures of another size."""

    spacing: Spacing
    embed: Callable[[Features], Matrix]
    any_size: bool


def views_of(features: Features, test: Features | None, model: NeighbourModel | None) -> list[View]:
    """The views to look in. The first is a plain distance, since a learned one ignores some columns.

    Pictures are also compared by shape, which sees through a shift or another size, but not through noise.
    """

    def with_words(rows: Features) -> Features:
        if not features.texts:
            return rows
        values = np.column_stack([rows.values.astype(np.float64), checksums(rows, list(features.texts))])
        return Features(values, (*rows.columns, Column("text", "category")))

    gappy = test is not None and mixed(test)
    plain = FittedMetric.learn(with_words(features), "gower" if gappy else "auto", scale=not features.image)

    def embed(rows: Features) -> Matrix:
        return plain.embed(with_words(rows))

    views = [View(Spacing.of(embed(features), plain.metric), embed, any_size=False)]
    if model and model.reads_pictures:
        views.append(View(Spacing.of(*model.searched), model.queries, any_size=True))
    return views


def checksums(features: Features, names: Sequence[str]) -> Int64s:
    """A number for each row's free text in these columns. Rows with other words are no copies."""
    texts = {name: features.texts.get(name, np.full(len(features), "", object)) for name in names}
    hashes = fingerprints(Features(np.zeros((len(features), 1), np.uint8), (Column(""),), texts=texts))
    return (hashes >> np.uint64(32)).astype(np.int64)  # so that a float holds it exactly
