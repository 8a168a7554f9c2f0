"""Charts of a comparison of models."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import cycle
from math import sqrt
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from nearwise.commands.compare.comparison import SCORE_NAMES, Comparison, Evaluation, Predictions
from nearwise.commands.compare.residuals import residual_panels
from nearwise.commands.rank.ranking import subset_name
from nearwise.models.scoring import Confusion
from nearwise.options.validation import Score
from nearwise.report.blocks import WIDEST_MATRIX
from nearwise.report.canvas import BLUE, COLOURS, GREY, ORANGE, PALE, RED, SKY, Panel
from nearwise.report.names import short_names
from nearwise.report.plots import bars, frame, grid
from nearwise.wording import capitalised, percent

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def comparison_panels(comparison: Comparison) -> list[Panel]:
    """What `compare --plot` draws."""
    answers = (
        [coverage_panel(comparison)] if comparison.classes else residual_panels(comparison.held_out.once())
    )
    return [*k_panels(comparison), models_panel(comparison), *answers]


def models_panel(comparison: Comparison, title: str = "") -> Panel:
    """Each model's best, by the score that made the choice."""
    results, score, baseline = comparison.leaders, comparison.score, comparison.baseline
    close, errors = comparison.indistinguishable or (), score in ("error", "rmse")
    spreads = [sqrt(result.variance or 0) if errors else 0 for result in results]
    caption = f"Dark blue: chosen, for the {comparison.criterion}."
    if any(result in close for result in results):
        caption += " Light blue: as good, within chance."
    if any(spreads):
        caption += " Lines: ± 1 SD."
    caption += (
        f" The baseline always guesses {'the median' if score == 'mae' else comparison.expectation.GUESS}"
    )
    wrong = (
        f"is wrong on {percent(baseline.error, 1)} of rows"
        if comparison.classes
        else f"gets {baseline.written(score)}"
    )
    caption += f", and {wrong}." if errors else "."
    if not errors or baseline.error <= 3 * max(
        result.error for result in results
    ):  # or it would flatten them
        results, spreads = [*results, baseline], [*spreads, 0]
    return bars(
        title or f"Validation {SCORE_NAMES[score]} of each model",
        [result.name for result in results],
        [result.scored(score) for result in results],
        [result.written(score) for result in results],
        colours=[BLUE if each is comparison.chosen else SKY if each in close else PALE for each in results],
        spreads=spreads,
        caption=caption,
    )


def k_panels(comparison: Comparison) -> list[Panel]:
    """The best subset of columns in full, then the subsets together. Nothing unless several k were tried."""
    swept, score = [result for result in comparison.results if result.k], comparison.score
    if not swept:
        return []
    best = comparison.best_first(swept)[0]
    swept = [result for result in swept if result.model == best.model]
    subsets = {result.top: [other for other in swept if other.top == result.top] for result in swept}
    if len(swept) == len(subsets):
        return []
    title = f"{capitalised(SCORE_NAMES[score])} against k"
    if list(subsets) == ["all"]:
        return [_k_panel(title, swept, best, score)]

    def draw(axes: "Axes") -> None:
        for (top, results), colour in zip(reversed(subsets.items()), cycle(COLOURS), strict=False):
            ks, scores = np.array([(result.k, result.scored(score)) for result in results]).T
            axes.plot(ks, scores, "o-", c=colour, label=subset_name(top), clip_on=False)
        _k_frame(axes, ks, best, score)

    panels = [_k_panel(f"{title}, {subset_name(best.top)}", subsets[best.top], best, score)]
    if len(subsets) > 1:
        panels.append(Panel(f"Validation {SCORE_NAMES[score]} on each subset", draw))
    return panels


def _k_frame(axes: "Axes", ks: NDArray[np.float64], best: Evaluation, score: Score) -> None:
    axes.plot(best.k or 0, best.scored(score), "o", c=RED, ms=11, mfc="none", clip_on=False)
    frame(axes, "Neighbours, k", capitalised(SCORE_NAMES[score]), shares=score in ("error", "balanced"))
    if len(ks) <= 10 and np.diff(ks).min() > np.ptp(ks) / 25:
        axes.set_xticks(ks)


def _k_panel(title: str, results: Sequence[Evaluation], best: Evaluation, score: Score) -> Panel:
    """Training and test figures, and the spread, are known for the error alone."""
    ks, scores, variances, train, test = np.array(
        [(each.k, each.scored(score), each.variance, each.train_error, each.test_error) for each in results],
        float,
    ).T

    def draw(axes: "Axes") -> None:
        lines = [("validation", scores, BLUE)]
        if score in ("error", "rmse"):
            spread = np.sqrt(variances)
            axes.fill_between(ks, scores - spread, scores + spread, color=BLUE, alpha=0.13, lw=0)
            validation = "validation ± 1 SD" if np.isfinite(spread).any() else "validation"
            lines = [("training", train, GREY), (validation, scores, BLUE), ("test", test, ORANGE)]
        for name, values, colour in lines:
            if np.isfinite(values).any():
                axes.plot(
                    ks, values, marker="o" if len(ks) <= 30 else "", c=colour, label=name, clip_on=False
                )
        _k_frame(axes, ks, best, score)

    return Panel(title, draw)


def reliability_panel(comparison: Comparison) -> Panel:
    """How often the chosen model's answers are right, against the probability that it gives them."""
    parts = {"validation": (comparison.held_out.once(), BLUE), "test": (comparison.test, ORANGE)}

    def draw(axes: "Axes") -> None:
        least = 0.9
        for name, (predictions, colour) in parts.items():
            if predictions is not None and len(predictions.rows):
                stated, right, sizes = predictions.reliability()
                spread = np.sqrt(right * (1 - right) / sizes)
                axes.vlines(stated, right - spread, right + spread, colour, lw=1)
                axes.plot(stated, right, "o-", c=colour, label=name, clip_on=False)
                least = min(least, stated.min(), (right - spread).min())
        ends = (max(least - 0.03, 0), 1)
        axes.plot(ends, ends, "--", c=GREY, lw=1)
        axes.xaxis.set_major_formatter("{x:.0%}")
        frame(axes, "Probability given to the answer", "Answers that are right", whole=False)
        axes.locator_params("x", steps=[1, 2, 5, 10], nbins=5)
        axes.set(xlim=ends, ylim=ends)

    caption = "On the dashed line, probabilities are true. Below it, the model is too sure. Lines: ± 1 SE."
    return Panel("Reliability of the probabilities", draw, caption=caption)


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
    if len(confusion.classes) > WIDEST_MATRIX:
        return []
    short = short_names(confusion.classes, 16)
    counts, names = confusion.counts, list(short.values())
    right = np.eye(len(names), dtype=np.bool_)
    recall = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    shades = np.where(right, recall, -np.sqrt(recall / max(recall[~right].max(initial=0), 0.05)))
    texts = [[f"{count:,}" if count or len(names) <= 4 else "" for count in line] for line in counts]
    return [
        replace(grid(title, texts, shades, (names, names), ("True class", "Predicted class")), names=short)
    ]
