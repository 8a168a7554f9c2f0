"""Charts of a comparison of models."""

from collections.abc import Sequence
from itertools import cycle
from math import sqrt
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from nearwise.commands.compare.trials import Comparison, Predictions, Top, Trial
from nearwise.models.scoring import Confusion
from nearwise.report.canvas import BLUE, COLOURS, GREY, ORANGE, RED, SKY, Panel, shortened
from nearwise.report.plots import bars, frame, grid
from nearwise.wording import percent

if TYPE_CHECKING:
    from matplotlib.axes import Axes

MOST_CLASSES_IN_A_MATRIX = 26


def comparison_panels(comparison: Comparison) -> list[Panel]:
    """What `compare --plot` draws."""
    return [*k_panels(comparison), models_panel(comparison), coverage_panel(comparison)]


def _rank(trial: Trial, comparison: Comparison) -> tuple[bool, float]:
    losses = {"error": trial.error, "balanced": -trial.balanced_accuracy, "auc": -(trial.auc or 0)}
    return trial is not comparison.chosen, losses[comparison.score]


def leaders(comparison: Comparison) -> list[Trial]:
    """Each model on each subset of columns, at its best k; the chosen one first, then from best to worst."""
    best: dict[object, Trial] = {}
    for trial in sorted(comparison.trials, key=lambda trial: _rank(trial, comparison)):
        best.setdefault((trial.model, trial.top), trial)
    return list(best.values())


def models_panel(comparison: Comparison) -> Panel:
    trials, close, baseline = leaders(comparison), comparison.indistinguishable or (), comparison.baseline
    caption = "Dark blue: chosen. " + "Light blue: as good, within chance. " * any(t in close for t in trials)
    caption += "Lines: ± 1 SD." * any(trial.variance for trial in trials)
    if baseline.error <= 3 * max(trial.error for trial in trials):
        trials.append(baseline)
    else:  # its bar would flatten the others
        caption += f"\nAlways guessing the commonest class: {percent(baseline.error)}."
    return bars(
        "Validation error of each model",
        [trial.name for trial in trials],
        [trial.error for trial in trials],
        [percent(trial.error) for trial in trials],
        colours=[
            BLUE if trial is comparison.chosen else SKY if trial in close else "#b8c0c8" for trial in trials
        ],
        spreads=[sqrt(trial.variance or 0) for trial in trials],
        caption=caption,
    )


def k_panels(comparison: Comparison) -> list[Panel]:
    """The best subset of columns in full, then the subsets together. Nothing unless several k were tried."""
    swept = sorted(
        (trial for trial in comparison.trials if trial.model == "knn"), key=lambda trial: trial.k or 0
    )
    subsets = {trial.top: [other for other in swept if other.top == trial.top] for trial in swept}
    if len(swept) == len(subsets):
        return []
    best = min(swept, key=lambda trial: _rank(trial, comparison))
    if list(subsets) == ["all"]:
        return [_k_panel("Error against k", swept, best)]

    def draw(axes: "Axes") -> None:
        for (top, trials), colour in zip(reversed(subsets.items()), cycle(COLOURS), strict=False):
            ks, errors = np.array([(trial.k, trial.error) for trial in trials]).T
            axes.plot(ks, errors, "o-", c=colour, label=subset_name(top), clip_on=False)
        _k_frame(axes, ks, best)

    panels = [_k_panel(f"Error against k, {subset_name(best.top)}", subsets[best.top], best)]
    return panels + [Panel("Validation error on each subset", draw)] * (len(subsets) > 1)


def subset_name(top: Top) -> str:
    return "all columns" if top == "all" else f"top {top}"


def _k_frame(axes: "Axes", ks: NDArray[np.float64], best: Trial) -> None:
    axes.plot(best.k or 0, best.error, "o", c=RED, ms=11, mfc="none", clip_on=False)
    frame(axes, "Neighbours, k", "Error")
    if len(ks) <= 10 and np.diff(ks).min() > np.ptp(ks) / 25:
        axes.set_xticks(ks)


def _k_panel(title: str, trials: Sequence[Trial], best: Trial) -> Panel:
    ks, errors, variances, train, test = np.array(
        [(trial.k, trial.error, trial.variance, trial.train_error, trial.test_error) for trial in trials],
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

    return Panel("Error against share answered" + ", unseen groups" * unseen, draw)


def confusion_panels(title: str, confusion: Confusion) -> list[Panel]:
    """The matrix, where it is small enough to read. Right answers are blue and mistakes red."""
    counts, names = confusion.counts, [shortened(name, 14) for name in confusion.classes]
    if len(names) > MOST_CLASSES_IN_A_MATRIX:
        return []
    right = np.eye(len(names), dtype=np.bool_)
    recall = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    shades = np.where(right, recall, -np.sqrt(recall / max(recall[~right].max(initial=0), 0.05)))
    texts = [[f"{count:,}" if count or len(names) <= 4 else "" for count in line] for line in counts]
    return [grid(title, texts, shades, (names, names), ("True class", "Predicted class"))]
