"""What a row must hold for the served model: the fields of the page's form, and the example in /docs."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from nearwise.kernels.arrays import Floats
from nearwise.models.predictor import Predictor
from nearwise.options.parsers import joined
from nearwise.tables.display import display
from nearwise.tables.features import Column, Features
from nearwise.tables.recipe import ColumnSpec, Recipe

Row = dict[str, float | str] | list[int]

_MOST_FIELDS = 200
"""The most fields in a form. Nobody types a longer row, or reads one on a screen."""
_MOST_CATEGORIES = 2000
"""The most categories that a field lists. A longer list is no help in choosing."""
_ANY_DAY = 19_723.0  # the first of 2024


class Field(NamedTuple):
    """One column of a row, as a form asks for it. `schemas.InputField` describes it to clients."""

    name: str
    kind: str
    example: float | str
    categories: tuple[str, ...] = ()


def has_form(recipe: Recipe) -> bool:
    """Whether a row is something that a person could type and read."""
    return not recipe.image and len(recipe.used) <= _MOST_FIELDS


def fields(predictor: Predictor, *, neighbours: bool) -> list[Field]:
    """A field for each column that the model reads, in the order of the training file.

    Categories and typical values are training data, and are given only with the `neighbours`.
    """
    recipe, summary = predictor.recipe, predictor.reference.columns
    found = {name: Field(name, "text", "some words") for name in recipe.texts}
    for place, (spec, column) in enumerate(zip(recipe.used, recipe.columns, strict=True)):
        # A model file of format 1 does not record how the columns were spread.
        cuts = summary.cuts[place] if summary else np.array([0.0 if column.categories else 1.0])
        found.setdefault(spec.name, _field(spec, column, cuts, neighbours))
    return [found[name] for name in recipe.names if name in found]


def _field(spec: ColumnSpec, column: Column, cuts: Floats, shown: bool) -> Field:
    """One column's field. If `shown`, its example is the commonest category or the median to three digits."""
    name, median = spec.name, float(cuts[len(cuts) // 2]) if shown else _ANY_DAY if column.date else 1.0
    if column.kind == "category":
        if not shown or len(column.categories) > _MOST_CATEGORIES:
            return Field(name, "category", "")
        choices = tuple(filter(None, column.categories))
        return Field(name, "category", column.categories[int(cuts[0])], choices)
    if spec.clock == "zoned":
        return Field(name, "zoned time", f"{np.datetime64(round(median * 86_400), 's')}Z")
    if column.date:
        return Field(name, "time" if np.any(cuts[1:] % 1) else "date", display(median, column))
    if spec.reading:
        return Field(name, "category", "a")
    rounded = float(f"{median:.3g}")
    return Field(name, "number", int(rounded) if rounded.is_integer() else rounded)


def example_row(predictor: Predictor, *, neighbours: bool) -> Row:
    """A row that the model takes, not copied from the training rows. A picture is an upright stroke."""
    if size := predictor.recipe.image:
        picture = np.zeros(size, np.uint8)
        picture[size[0] // 6 : size[0] - size[0] // 6, size[1] // 2 - 1 : size[1] // 2 + 1] = 255
        return list(map(int, picture.flat))
    return {field.name: field.example for field in fields(predictor, neighbours=neighbours)}


def example_csv(row: Row) -> str:
    lines = [row, row.values()] if isinstance(row, dict) else [row]
    return "".join(f"{joined(line)}\n" for line in lines)


def far_out(predictor: Predictor, row: Features) -> Iterator[str]:
    """The columns where the row lies outside the training range by over half its width, as a typo might."""
    if summary := predictor.reference.columns:
        for column, value, (least, *_, most) in zip(row.columns, row.values[0], summary.cuts, strict=False):
            if column.kind == "number" and not column.date and abs(value - (least + most) / 2) > most - least:
                yield column.name
