"""The likeliest suspects, each beside its nearest rows."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from nearwise.commands.audit.findings import Suspect
from nearwise.commands.explain.charts import neighbourhood_panel
from nearwise.commands.explain.mistakes import Mistake, mistakes_panel
from nearwise.commands.explain.neighbourhood import Neighbourhood
from nearwise.kernels.arrays import Int64s
from nearwise.models.explaining.training_rows import TrainingRows
from nearwise.models.neighbour_model import NeighbourModel
from nearwise.report.canvas import Panel
from nearwise.report.names import shortened
from nearwise.runtime.pool import spans

_NEAREST = 5
_PICTURES, _PICTURES_A_PANEL = 30, 10
_TABLE_ROWS = 6


def suspect_panels(suspects: Sequence[Suspect], model: NeighbourModel, positions: Int64s) -> list[Panel]:
    """`positions` gives each of the model's rows its place in the file."""
    if not suspects:
        return [Panel("No label is suspect", lambda axes: axes.set_axis_off(), 0.3)]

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
                title=f"Row {each.row} is labelled {shortened(each.label, 14)}, "
                f"but is like {shortened(each.suggested, 14)}",
            )
            for each in suspects[:_TABLE_ROWS]
        ]
    lines = [Mistake(each.row - 1, each.label, each.suggested, near(each)) for each in suspects[:_PICTURES]]
    return [
        mistakes_panel(f"Suspects {span.start + 1} to {span.stop}", lines[span], "label {},\nlike {}")
        for span in spans(len(lines), _PICTURES_A_PANEL)
    ]
