"""Charts of a data set's classes and columns."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from nearwise.kernels.arrays import Floats
from nearwise.report.canvas import BLUE, INK, ORANGE, Axes, Panel
from nearwise.report.names import short_names, shortened
from nearwise.report.plots import MOST_BARS, Tile, bars, beyond, frame, sheet, wrapped
from nearwise.tables.features import Features
from nearwise.wording import figure, percent

MOST_CLASSES_PICTURED = 30  # five lines of six small pictures
_MOST_BINS = 40


def count_bars(
    title: str, counts: Mapping[str, int], total: int | None = None, colour: str = BLUE, reach: int = 0
) -> Panel:
    """Draw counts in their order, or only the largest of too many. With `total`, shares are shown too."""
    names = list(counts)
    if len(names) > MOST_BARS:
        title += f": the top {MOST_BARS} of {len(names):,}"
        names = sorted(names, key=lambda name: -counts[name])[:MOST_BARS]
    values = [counts[name] for name in names]
    texts = [f"{value:,}" + (f" ({percent(value / total, 1)})" if total else "") for value in values]
    return bars(title, names, values, texts, colours=colour, reach=reach)


def gap_bars(gaps: Mapping[str, int], rows: int) -> Panel:
    return count_bars("Gaps in each column", gaps, rows, ORANGE, rows)


def histogram(name: str, labels: Floats) -> Panel:
    """Draw the label's values, less the outermost 1% at either end if those would take most of the width."""
    inner = np.quantile(labels, [0.01, 0.99], method="nearest")
    reach = np.ptp(inner) or np.inf
    shown = labels[(labels >= inner[0] - reach) & (labels <= inner[1] + reach)]
    count = min(_MOST_BINS, math.isqrt(len(shown)) + 1)
    edges = np.histogram_bin_edges(shown, count)
    if not (shown % 1).any():  # every bin then spans as many whole numbers
        width = np.ceil((np.ptp(shown) + 1) / count)
        edges = shown.min() - 0.5 + width * np.arange(np.ptp(shown) // width + 2)

    def draw(axes: Axes) -> None:
        axes.hist(shown, edges.tolist(), color=BLUE, rwidth=0.9)
        axes.axvline(float(np.median(labels)), ls="--", c=INK, lw=1)
        frame(axes, shortened(name, 40), "Rows", whole=False, shares=False)
        axes.locator_params("x", nbins=4)
        axes.xaxis.set_major_formatter(lambda value, _: figure(value))

    caption = f"The dashed line is the median.{beyond(len(labels) - len(shown))}"
    return Panel("The label's values", draw, caption=caption)


def picture_panels(
    features: Features, labels: NDArray[np.int32] | None, classes: Sequence[str], noun: str = "class"
) -> list[Panel]:
    """Examples of each class, spread evenly through the file, and each class's mean picture."""
    assert features.image is not None
    pictures = features.values.reshape(-1, *features.image)

    def some(rows: NDArray[np.intp], count: int) -> list[Tile]:
        return [Tile(pictures[row]) for row in rows[:: max(len(rows) // count, 1)][:count]]

    if labels is None:
        means = mean_sheet("The mean picture", features, np.zeros(len(features), np.int32), [""])
        return [sheet("Examples", wrapped(some(np.arange(len(features)), 50), 10)), means]
    shown = classes[:MOST_CLASSES_PICTURED]
    each = f"each {noun}" if shown == classes else f"the first {len(shown)} classes"
    lines = [some(np.flatnonzero(labels == label), 10) for label in range(len(shown))]
    return [
        sheet(f"Examples of {each}", lines, shown),
        mean_sheet(f"Mean picture of {each}", features, labels, shown),
    ]


def mean_sheet(title: str, features: Features, groups: NDArray[np.int32], names: Sequence[str]) -> Panel:
    """Draw the mean picture of each named group. Groups are numbered from 0."""
    assert features.image is not None
    tiles, short = [], short_names(names, 9)
    for group, name in enumerate(names):
        rows = features.values[groups == group]
        mean = rows.sum(axis=0, dtype=np.float64) / max(len(rows), 1)
        tiles.append(Tile(mean.reshape(features.image), short[name]))
    return replace(sheet(title, wrapped(tiles, 5 if len(tiles) <= 15 else 6)), names=short)
