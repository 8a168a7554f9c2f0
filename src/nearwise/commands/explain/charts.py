"""Charts of the reasons for one row's answer."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nearwise.commands.explain.neighbourhood import Label, Neighbourhood, written
from nearwise.models.explaining.explainer import Cause
from nearwise.report.canvas import BLUE, INK, RED, Panel
from nearwise.report.names import short_names, shortened
from nearwise.report.plots import Tile, bars, grid, sheet, wrapped
from nearwise.tables.features import Features
from nearwise.wording import signed

_PICTURES, _COLUMNS, _ROWS = 14, 12, 4  # as many as stay legible in a panel


def tile(features: Features, row: int, caption: str, colour: str, *, framed: bool = False) -> Tile:
    assert features.image is not None
    return Tile(features.values[row].reshape(features.image), caption, colour, framed)


def strength(cause: Cause) -> str:
    """A column's effect on a number, or its weight for a class."""
    return f"{cause.weight:+.0%}" if cause.effect is None else signed(cause.effect)


def causes_panel(row: int, answer: Label, causes: Sequence[Cause], about: str | None) -> Panel:
    """`about` is the class that the causes speak for or against; None where the answer is a number."""
    columns = short_names((cause.column for cause in causes), 18)
    if about is None:
        shown, caption = written(answer), "Blue raises the answer, and red lowers it."
    elif about == answer:
        shown, caption = f'"{about}"', "Blue speaks for the answer, and red against it."
    else:
        shown, caption = f'likelier "{about}"', "Blue speaks for that, and red against it."
    panel = bars(
        f"Why row {row} is {shown}",
        [f"{columns[cause.column]} = {shortened(cause.value, 12)}" for cause in causes],
        [abs(cause.weight) for cause in causes],
        list(map(strength, causes)),
        colours=[BLUE if cause.weight > 0 else RED for cause in causes],
        caption=caption,
        widest=33,
    )
    return replace(panel, names=columns)


def neighbourhood_panel(row: int, near: Neighbourhood, answer: Label) -> Panel:
    """Pictures side by side, or a table of the columns that differ."""
    classes = short_names(near.written[:_PICTURES], 8 if near.noun == "class" else 11)
    if near.differences is None:
        tiles = [tile(near.query, 0, "this picture", INK, framed=True)]
        for place, name in enumerate(near.written[:_PICTURES]):
            caption = f"{classes[name]}, at {near.distances[place]:.3g}\nrow {near.rows[place] + 1}"
            colour = BLUE if name == answer else RED if isinstance(answer, str) else INK
            tiles.append(tile(near.features, place, caption, colour))
        return replace(sheet(f"Picture {row} and its nearest examples", wrapped(tiles, 5)), names=classes)
    shown = near.written[:_ROWS]
    columns = near.differing(slice(_ROWS))[:_COLUMNS]
    differences = near.differences[:_ROWS, columns].T
    texts = [["", *(classes[name] for name in shown)]]
    for column in columns:
        short = short_names(cells := near.cells(column, slice(_ROWS)), 10)
        texts.append([short[cell] for cell in cells])
    shades = np.zeros((len(texts), len(shown) + 1))
    shades[0, 1:] = [0.6 if name == answer else 0 for name in shown]
    shades[1:, 1:] = np.where(
        differences > 0, -0.25 - 0.75 * differences / (differences.max(initial=0) or 1), 0
    )
    names = short_names(map(near.name, columns), 14)
    heads = ["this\nrow", *(f"row\n{number + 1}" for number in near.rows[:_ROWS])]
    title = (
        f"Where the nearest rows differ from row {row}" if columns else f"The nearest rows equal row {row}"
    )
    return replace(grid(title, texts, shades, [near.noun, *names.values()], heads), names=names | classes)
