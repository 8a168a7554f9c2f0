"""Charts of a comparison of models."""

from collections.abc import Sequence
from itertools import cycle
from math import sqrt
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from nearwise.commands.compare.comparison import Comparison, Evaluation, Predictions
from nearwise.commands.rank.ranking import subset_name
from nearwise.models.scoring import Confusion
from nearwise.report.blocks import WIDEST_MATRIX
from nearwise.report.canvas import BLUE, COLOURS, GREY, ORANGE, RED, SKY, Panel, shortened
from nearwise.report.plots import bars, frame, grid
from nearwise.wording import percent

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def comparison_panels(comparison: Comparison) -> list[Panel]:
    """What `compare --plot` draws."""
    return [*k_panels(comparison), models_panel(comparison), coverage_panel(comparison)]


def _rank(result: Evaluation, comparison: Comparison) -> tuple[bool, float]:
    losses = {"error": result.error, "balanced": -result.balanced_accuracy, "auc": -(result.auc or 0)}
    return result is not comparison.chosen, losses[comparison.score]


def leaders(comparison: Comparison) -> list[Evaluation]:
    """Each model on each subset of columns, at its best k; the chosen one first, then from best to worst."""
    best: dict[object, Evaluation] = {}
    for result in sorted(comparison.results, key=lambda result: _rank(result, comparison)):
        best.setdefault((result.model, result.top), result)
    return list(best.values())


def models_panel(comparison: Comparison) -> Panel:
    results, close, baseline = leaders(comparison), comparison.indistinguishable or (), comparison.baseline
    caption = "Dark blue: chosen."
    if any(result in close for result in results):
        caption += " Light blue: as good, within chance."
    if any(result.variance for result in results):
        caption += " Lines: ± 1 SD."
    if baseline.error <= 3 * max(result.error for result in results):
        results.append(baseline)
    else:  # its bar would flatten the others
        caption += f"\nAlways guessing the commonest class: {percent(baseline.error)}."
    return bars(
        "Validation error of each model",
        [result.name for result in results],
        [result.error for result in results],
        [percent(result.error) for result in results],
        colours=[
            BLUE if result is comparison.chosen else SKY if result in close else "#b8c0c8"
            for result in results
        ],
        spreads=[sqrt(result.variance or 0) for result in results],
        caption=caption,
    )


def k_panels(comparison: Comparison) -> list[Panel]:
    """The best subset of columns in full, then the subsets together. Nothing unless several k were tried."""
    swept = [result for result in comparison.results if result.k]
    subsets = {result.top: [other for other in swept if other.top == result.top] for result in swept}
    if len(swept) == len(subsets):
        return []
    best = min(swept, key=lambda result: _rank(result, comparison))
    if list(subsets) == ["all"]:
        return [_k_panel("Error against k", swept, best)]

    def draw(axes: "Axes") -> None:
        for (top, results), colour in zip(reversed(subsets.items()), cycle(COLOURS), strict=False):
            ks, errors = np.array([(result.k, result.error) for result in results]).T
            axes.plot(ks, errors, "o-", c=colour, label=subset_name(top), clip_on=False)
        _k_frame(axes, ks, best)

    panels = [_k_panel(f"Error against k, {subset_name(best.top)}", subsets[best.top], best)]
    return [*panels, Panel("Validation error on each subset", draw)] if len(subsets) > 1 else panels


def _k_frame(axes: "Axes", ks: NDArray[np.float64], best: Evaluation) -> None:
    axes.plot(best.k or 0, best.error, "o", c=RED, ms=11, mfc="none", clip_on=False)
    frame(axes, "Neighbours, k", "Error")
    if len(ks) <= 10 and np.diff(ks).min() > np.ptp(ks) / 25:
        axes.set_xticks(ks)


def _k_panel(title: str, results: Sequence[Evaluation], best: Evaluation) -> Panel:
    ks, errors, variances, train, test = np.array(
        [
            (result.k, result.error, result.variance, result.train_error, result.test_error)
            for result in results
        ],
        float,
    ).T

    def draw(axes: "Axes") -> None:
        spread, marker = np.sqrt(variances), "o" if len(ks) <= 30 else ""
        axes.fill_between(ks, errors - spread, errors + spread, color=BLUE, alpha=0.13, lw=0)
        validation = "validation ± 1 SD" if np.isfinite(spread).any() else "validation"
        for name, values, colour in (
            ("training", train, GREY),
            (validation, errors, BLUE),
            ("test", test, ORANGE),
        ):
            if np.isfinite(values).any():
                axes.plot(ks, values, marker=marker, c=colour, label=name, clip_on=False)
        _k_frame(axes, ks, best)

    return Panel(title, draw)


def coverage_panel(comparison: Comparison, unseen: bool = False) -> Panel:
    """The chosen model's error when it answers only its surest rows."""
    parts: dict[str, Predictions | None] = {"validation": comparison.held_out, "test": comparison.test}

    def draw(axes: "Axes") -> None:
        flawless = 1.0
        for (name, predictions), colour in zip(parts.items(), cycle((BLUE, ORANGE)), strict=False):
            if predictions is not None and len(predictions.rows):
                shares, errors = predictions.coverage()
                flawless = shares[errors > 0].min(initial=flawless)
                # Among the first few answers, one mistake would set the scale of the whole plot.
                steady = (shares >= 0.05) & (shares * len(predictions.rows) >= 20) | (shares == 1)
                axes.plot(shares[steady], errors[steady], c=colour, label=name)
                axes.plot(1, errors[-1], "o", c=colour, clip_on=False)
        axes.set_xlim(0.8 if 0.85 < flawless < 1 else 0, 1)  # a good model's whole curve is at the right edge
        axes.locator_params("x", steps=[2, 5, 10], nbins=5)
        axes.xaxis.set_major_formatter("{x:.0%}")
        frame(axes, "Rows answered, surest first", "Error among the answers", whole=False)

    return Panel(f"Error against share answered{', unseen groups' if unseen else ''}", draw)


def confusion_panels(title: str, confusion: Confusion) -> list[Panel]:
    """The matrix, where it is small enough to read. Right answers are blue and mistakes red."""
    counts, names = confusion.counts, [shortened(name, 14) for name in confusion.classes]
    if len(names) > WIDEST_MATRIX:
        return []
    right = np.eye(len(names), dtype=np.bool_)
    recall = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    shades = np.where(right, recall, -np.sqrt(recall / max(recall[~right].max(initial=0), 0.05)))
    texts = [[f"{count:,}" if count or len(names) <= 4 else "" for count in line] for line in counts]
    return [grid(title, texts, shades, (names, names), ("True class", "Predicted class"))]
