"""Charts of a row beside its neighbours."""

import numpy as np

from nearwise.commands.explain.neighbourhood import Neighbourhood
from nearwise.report.canvas import BLUE, INK, RED, Panel
from nearwise.report.names import shortened
from nearwise.report.plots import Tile, grid, sheet, wrapped
from nearwise.tables.features import Features

_PICTURES, _COLUMNS, _ROWS = 14, 12, 5


def tile(features: Features, row: int, caption: str, colour: str, *, framed: bool = False) -> Tile:
    assert features.image is not None
    return Tile(features.values[row].reshape(features.image), caption, colour, framed)


def neighbourhood_panel(near: Neighbourhood, answer: str) -> Panel:
    """Pictures side by side, or the columns that differ."""
    if near.differences is None:
        tiles = [
            tile(
                near.features,
                place,
                f"{shortened(name, 12)}, at {near.distances[place]:.4g}\nrow {near.rows[place] + 1}",
                BLUE if name == answer else RED,
            )
            for place, name in enumerate(near.classes[:_PICTURES])
        ]
        query = tile(near.query, 0, "this picture", INK, framed=True)
        return sheet("The picture and its nearest examples", wrapped([query, *tiles], 5))
    shown = range(min(_ROWS, len(near.rows)))
    columns = near.differing(slice(_ROWS))[:_COLUMNS]
    differences = near.differences[:_ROWS, columns].T
    texts = [["", *(shortened(near.classes[place], 10) for place in shown)]] + [
        [shortened(cell, 10) for cell in near.cells(column, slice(_ROWS))] for column in columns
    ]
    shades = np.zeros((len(texts), len(shown) + 1))
    shades[0, 1:] = [0.6 * (near.classes[place] == answer) for place in shown]
    shades[1:, 1:] = -(0.25 * (differences > 0) + 0.75 * differences / (differences.max(initial=0) or 1))
    names = ["class", *(shortened(near.name(column), 18) for column in columns)]
    heads = ["this\nrow", *(f"row\n{near.rows[place] + 1}" for place in shown)]
    title = "Where the nearest rows differ" if columns else "The nearest rows are identical to this one"
    return grid(title, texts, shades, (names, heads))
