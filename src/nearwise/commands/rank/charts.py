"""Charts of how well each column tells the classes apart."""

import numpy as np

from nearwise.commands.rank.kinds import Kinds
from nearwise.commands.rank.ranking import Ranking, bins_of, contingency
from nearwise.report.canvas import BLUE, COLOURS, FAINT, GREY, Axes, Panel
from nearwise.report.names import short_names
from nearwise.report.plots import MOST_BARS, bars, frame, legend_columns
from nearwise.tables.display import display
from nearwise.tables.features import Examples


def ranking_panels(ranking: Ranking, examples: Examples) -> list[Panel]:
    """For pictures a heat map; for tables the best columns, and how the very best splits the classes."""
    features, counts = examples.features, ranking.method == "counts"
    values = ranking.chi2 if counts else ranking.strength
    noun = "class" if examples.classes else "label"
    tells = "tells the classes apart" if examples.classes else "predicts the label"
    measure = (
        "Chi-square, values taken as counts" if counts else f"Strength: 0 is chance, 1 settles the {noun}"
    )

    def draw(axes: Axes) -> None:
        heat = axes.imshow(values.reshape(features.image or -1), "viridis", vmin=0)
        axes.figure.colorbar(heat, label=measure, shrink=0.9)
        axes.set_axis_off()

    if features.image:
        return [Panel(f"How well each pixel {tells}", draw, 3.9)]
    best = ranking.order[:MOST_BARS]
    ranked = bars(
        f"The {len(best)} best columns" if len(best) < len(values) else f"How well each column {tells}",
        [features.columns[column].name for column in best],
        values[best].tolist(),
        [f"{value:,.0f}" if counts else f"{value:.2f}" for value in values[best]],
        colours=[BLUE if strength else GREY for strength in ranking.strength[best]],
        caption=measure,
    )
    return [ranked, _split_panel(examples, best[0])]


def _split_panel(examples: Examples, position: int) -> Panel:
    """For each value of one column, or each range of its numbers, a bar that is split by class."""
    values, column = examples.features.values[:, position], examples.features.columns[position]
    codes = values if column.kind == "category" else bins_of(values)
    kinds = Kinds.of(examples)
    assert kinds.labels is not None
    table, present = contingency(codes, kinds.labels, len(kinds.names)), np.unique(codes)
    shown = (
        np.argsort(-table.sum(axis=1), kind="stable")[:MOST_BARS]
        if column.kind == "category"
        else slice(None)
    )
    ends = [(values[codes == code].min(), values[codes == code].max()) for code in present[shown]]
    if column.date and np.nanmax(values) - np.nanmin(values) > len(ends):  # times of day would add nothing
        ends = np.floor(ends).tolist()
    names = [" to ".join(dict.fromkeys(display(end, column, digits=4) for end in pair)) for pair in ends]
    table = table[shown]
    common = np.sort(np.argsort(-table.sum(axis=0), kind="stable")[: len(COLOURS)])
    short, classes = short_names(names), short_names(kinds.names[label] for label in common)
    keys = list(map(kinds.key, classes.values()))

    def draw(axes: Axes) -> None:
        places, left = np.arange(len(table)), np.zeros(len(table))
        for label, key, colour in zip(common, keys, COLOURS, strict=False):
            axes.barh(places, table[:, label], 0.68, left, color=colour, label=key)
            left += table[:, label]
        if len(common) < len(kinds.names):
            axes.barh(places, table.sum(axis=1) - left, 0.68, left, color=FAINT, label="other classes")
        axes.set_yticks(places, map(short.__getitem__, names))
        axes.set_ylim(len(table) - 0.5, -0.5)
        axes.tick_params("y", length=0)
        frame(axes, "Rows", "", shares=False)
        axes.grid(False)

    title = f"The {'label' if kinds.banded else 'classes'} by {column.name}"
    height = 0.25 * len(table) + 1 + 0.22 * (len(keys) // legend_columns(keys))
    return Panel(title, draw, height, names=short | classes)
