"""Charts of a data set's classes and columns."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from nearwise.commands.describe.profile import mean_pictures, spelt
from nearwise.commands.rank.ranking import Ranking, bins_of, contingency
from nearwise.report.canvas import BLUE, COLOURS, FAINT, GREY, ORANGE, Panel, shortened
from nearwise.report.plots import Tile, bars, frame, sheet, wrapped
from nearwise.tables.features import Examples, Features
from nearwise.wording import percent

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_BARS = 26
MOST_CLASSES_PICTURED = 30


def count_bars(
    title: str, counts: Mapping[str, int], total: int | None = None, colour: str = BLUE, reach: int = 0
) -> Panel:
    """In the given order or, where there are too many, the largest. With `total`, shares are shown too."""
    names = list(counts)
    if len(names) > MOST_BARS:
        title += f": the top {MOST_BARS} of {len(names):,}"
        names = sorted(names, key=lambda name: -counts[name])[:MOST_BARS]
    values = [counts[name] for name in names]
    texts = [f"{value:,}" + (f" ({percent(value / total, 1)})" if total else "") for value in values]
    return bars(title, names, values, texts, colours=colour, reach=reach)


def gap_bars(gaps: Mapping[str, int], rows: int) -> Panel:
    return count_bars("Gaps in each column", gaps, rows, ORANGE, rows)


def picture_panels(features: Features, labels: NDArray[Any] | None, classes: Sequence[str]) -> list[Panel]:
    """Examples of each class, spread evenly through the file, and each class's mean picture."""
    assert features.image is not None
    pictures = features.values.reshape(-1, *features.image)

    def some(rows: NDArray[np.intp], count: int) -> list[Tile]:
        return [Tile(pictures[row]) for row in rows[:: max(len(rows) // count, 1)][:count]]

    if labels is None:
        means = mean_sheet("The mean picture", features, np.zeros(len(features)), [""])
        return [sheet("Examples", wrapped(some(np.arange(len(features)), 50), 10)), means]
    shown = classes[:MOST_CLASSES_PICTURED]
    each = "each class" if shown == classes else f"the first {len(shown)} classes"
    lines = [some(np.flatnonzero(labels == label), 10) for label in range(len(shown))]
    return [
        sheet(f"Examples of {each}", lines, shown),
        mean_sheet(f"Mean picture of {each}", features, labels, shown),
    ]


def mean_sheet(title: str, features: Features, groups: NDArray[Any], names: Sequence[str]) -> Panel:
    assert features.image is not None
    means = mean_pictures(features, groups, len(names)).reshape(-1, *features.image)
    tiles = [Tile(mean, shortened(name, 12)) for mean, name in zip(means, names, strict=True)]
    return sheet(title, wrapped(tiles, 5 if len(tiles) <= 15 else 6))


def ranking_panels(ranking: Ranking, examples: Examples) -> list[Panel]:
    """For pictures a heat map; for tables the best columns, and how the very best splits the classes."""
    features, counts = examples.features, ranking.method == "counts"
    values = ranking.chi2 if counts else ranking.strength
    measure = "Chi-square, values taken as counts" if counts else "Strength: 0 is chance, 1 settles the class"

    def draw(axes: "Axes") -> None:
        heat = axes.imshow(values.reshape(features.image or -1), "viridis", vmin=0)
        axes.figure.colorbar(heat, label=measure, shrink=0.9)
        axes.set_axis_off()

    if features.image:
        return [Panel("How well each pixel tells the classes apart", draw, 3.9)]
    best = ranking.order[:MOST_BARS]
    ranked = bars(
        f"The {len(best)} best columns"
        if len(best) < len(values)
        else "How well each column tells the classes apart",
        [features.columns[column].name for column in best],
        values[best].tolist(),
        [f"{value:,.0f}" if counts else f"{value:.2f}" for value in values[best]],
        colours=[BLUE if strength else GREY for strength in ranking.strength[best]],
        caption=measure,
    )
    return [ranked, _split_panel(examples, best[0])]


def _split_panel(examples: Examples, position: int) -> Panel:
    values, column = examples.features.values[:, position], examples.features.columns[position]
    codes = values if column.kind == "category" else bins_of(values)
    table, present = contingency(codes, examples.labels, len(examples.classes)), np.unique(codes)
    shown = (
        np.argsort(-table.sum(axis=1), kind="stable")[:MOST_BARS]
        if column.kind == "category"
        else slice(None)
    )
    ends = [(values[codes == code].min(), values[codes == code].max()) for code in present[shown]]
    names = [" to ".join(dict.fromkeys(spelt(end, column, digits=4) for end in pair)) for pair in ends]
    table = table[shown]
    common = np.sort(np.argsort(-table.sum(axis=0), kind="stable")[: len(COLOURS)])

    def draw(axes: "Axes") -> None:
        places, left = np.arange(len(table)), np.zeros(len(table))
        for label, colour in zip(common, COLOURS, strict=False):
            name = f"class {shortened(examples.classes[label], 12)}"
            axes.barh(places, table[:, label], 0.68, left, color=colour, label=name)
            left += table[:, label]
        if len(common) < len(examples.classes):
            axes.barh(places, table.sum(axis=1) - left, 0.68, left, color=FAINT, label="other classes")
        axes.set_yticks(places, map(shortened, names))
        axes.set_ylim(len(table) - 0.5, -0.5)
        axes.tick_params("y", length=0)
        frame(axes, "Rows", "", shares=False)
        axes.grid(False)

    return Panel(
        f"The classes by {shortened(column.name)}", draw, 0.25 * len(table) + 1 + len(common) // 3 * 0.2
    )
