"""Charts of the labels that an audit suspects."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nearwise.commands.audit.findings import Suspect
from nearwise.commands.explain.charts import neighbourhood_panel
from nearwise.commands.explain.mistakes import Mistake, mistakes_panel
from nearwise.commands.explain.neighbourhood import Neighbourhood, written
from nearwise.kernels.arrays import Int64s
from nearwise.models.base import HeldOut
from nearwise.models.explaining.training_rows import TrainingRows
from nearwise.models.neighbour_model import NeighbourModel
from nearwise.report.canvas import BLUE, RED, Axes, Panel
from nearwise.report.plots import frame
from nearwise.runtime.pool import spans
from nearwise.search.space import spread
from nearwise.tables.dataset import Dataset

_NEAREST = 5
_PICTURES, _PICTURES_A_PANEL = 30, 10
_TABLE_ROWS = 6
_POINTS = 3000


def empty_panel(title: str) -> Panel:
    return Panel(title, lambda axes: axes.set_axis_off(), 0.3)


def numbers_panel(suspects: Sequence[Suspect], dataset: Dataset, held: HeldOut) -> Panel:
    """Each label against its held-out answer. On logarithmic axes, a slipped digit is a fixed step."""
    answers, labels = np.full(len(dataset), np.nan), dataset.examples.labels
    answers[held.rows] = held.output.answers
    found = np.searchsorted(dataset.row_names.positions, [each.row - 1 for each in suspects])
    others = np.setdiff1d(held.rows[spread(_POINTS, len(held.rows))], found)

    def draw(axes: Axes) -> None:
        from matplotlib.ticker import LogLocator, NullLocator

        axes.scatter(answers[others], labels[others], 5, BLUE, alpha=0.35, linewidths=0)
        if suspects:
            axes.vlines(answers[found], labels[found], [each.suggested for each in suspects], RED, lw=0.4)
            axes.scatter(answers[found], labels[found], 14, RED, linewidths=0)
        if min(labels.min(), held.output.answers.min()) > 0:
            axes.loglog()
            for axis, values in ((axes.xaxis, answers), (axes.yaxis, labels)):
                steps = [1] if np.nanmax(values) > 300 * np.nanmin(values) else [1, 2, 5]
                axis.set(major_locator=LogLocator(subs=steps), minor_locator=NullLocator())
                axis.set_major_formatter("{x:,.12g}")
        frame(axes, "Held-out answer", "Label", whole=False, shares=False)

    caption = "Suspects are red. Each one's line ends at the suggested value." if suspects else ""
    return Panel("Suspect labels" if suspects else "No label is suspect", draw, caption=caption)


def suspect_panels(suspects: Sequence[Suspect], model: NeighbourModel, positions: Int64s) -> list[Panel]:
    """The likeliest suspects beside their nearest rows. `positions` places each row in its file."""

    def near(suspect: Suspect) -> Neighbourhood:
        row = int(np.searchsorted(positions, suspect.row - 1))
        query = model.examples.features.take(slice(row, row + 1))
        (rows,), (distances,) = model.nearest(query, _NEAREST + 1)
        others = np.flatnonzero(rows != row)[:_NEAREST]
        return Neighbourhood.of(model, query, rows[others], distances[others]).named(TrainingRows(positions))

    if model.schema.image is None:
        return [
            replace(
                neighbourhood_panel(each.row, near(each), each.suggested),
                title=f"Row {each.row} is labelled {written(each.label)}, "
                f"but is like {written(each.suggested)}",
            )
            for each in suspects[:_TABLE_ROWS]
        ]
    lines = [
        Mistake(each.row - 1, written(each.label), written(each.suggested), near(each))
        for each in suspects[:_PICTURES]
    ]
    return [
        mistakes_panel(f"Suspects {span.start + 1} to {span.stop}", lines[span], "label {},\nlike {}")
        for span in spans(len(lines), _PICTURES_A_PANEL)
    ]
