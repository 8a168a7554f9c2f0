"""Charts of how well a model ranks the rows of the class that is looked for."""

import numpy as np

from nearwise.commands.compare.comparison import Comparison
from nearwise.models.scoring import found_by_rank
from nearwise.report.canvas import BLUE, GREY, ORANGE, Axes, Panel
from nearwise.report.names import shortened
from nearwise.report.plots import frame

CURVES = {"validation": BLUE, "test": ORANGE}
"""The colour of each part of a comparison's `predictions`."""

_POINTS = 200
_STEADY = 10  # among fewer rows, one of them would set the precision


def gains_panels(comparison: Comparison) -> list[Panel]:
    """Gains, and precision against recall. Nothing unless a class is looked for."""
    if (sought := comparison.decision.sought) is None:
        return []
    curves = {}
    for name, predictions in comparison.predictions.items():
        part = predictions.once()
        if part.chances is not None and (part.truth == sought).any():
            _, taken, found = found_by_rank(part.truth == sought, part.chances, np.ones(len(part.rows)))
            kept = np.unique(np.linspace(0, len(taken) - 1, _POINTS).round().astype(np.int64))
            curves[name] = taken[kept], found[kept], CURVES[name]
    label = f'"{shortened(comparison.classes[sought], 14)}"'
    if not curves:
        return []

    def finish(axes: Axes, across: str, up: str) -> None:
        axes.xaxis.set_major_formatter("{x:.0%}")
        frame(axes, across, up, whole=False)
        axes.set(xlim=(0, 1), ylim=(0, min(1.02, axes.get_ylim()[1])))

    def gains(axes: Axes) -> None:
        for name, (taken, found, colour) in curves.items():
            axes.plot(np.append(0, taken / taken[-1]), np.append(0, found / found[-1]), c=colour, label=name)
        axes.plot([0, 1], [0, 1], "--", c=GREY, lw=1)
        finish(axes, "Rows taken, likeliest first", f"Rows of {label} found")

    def precision(axes: Axes) -> None:
        for name, (taken, found, colour) in curves.items():
            steady = taken >= min(_STEADY, taken[-1])
            axes.plot((found / found[-1])[steady], (found / taken)[steady], c=colour, label=name)
        taken, found, _ = next(iter(curves.values()))
        axes.axhline(found[-1] / taken[-1], ls="--", c=GREY, lw=1)
        finish(axes, f"Recall: rows of {label} found", f"Precision: taken rows that are {label}")

    caption = "The dashed line is what taking rows at random gives."
    return [
        Panel(f'Gains for "{comparison.classes[sought]}"', gains, caption=caption),
        Panel("Precision against recall", precision, caption=caption),
    ]
