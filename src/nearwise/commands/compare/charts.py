"""Charts of a comparison of models."""

from collections.abc import Sequence
from itertools import cycle
from math import sqrt

import numpy as np
from numpy.typing import NDArray

from nearwise.commands.compare.comparison import SCORE_NAMES, Comparison, Evaluation
from nearwise.commands.compare.residuals import residual_panels
from nearwise.commands.rank.ranking import subset_name
from nearwise.models.scoring import found_by_rank
from nearwise.report.canvas import BLUE, COLOURS, GREY, ORANGE, PALE, RED, SKY, Axes, Panel
from nearwise.report.plots import bars, frame
from nearwise.wording import capitalised

_COLOURS = {"validation": BLUE, "test": ORANGE}
_POINTS = 200  # on a curve of gains
_STEADY = 10  # among fewer rows, one of them would set the precision


def comparison_panels(comparison: Comparison) -> list[Panel]:
    """What `compare --plot` draws."""
    held = comparison.held_out.once()
    answers = [coverage_panel(comparison)] if comparison.classes else residual_panels(held)
    return [*k_panels(comparison), models_panel(comparison), *answers, *gains_panels(comparison)]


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
    caption += f" The baseline always guesses {comparison.guess}"
    # A baseline that is far worse would flatten the other bars.
    if errors and baseline.error > 3 * max(result.error for result in results):
        caption += f", and has an {SCORE_NAMES[score]} of {baseline.written()}."
    else:
        results, spreads, caption = [*results, baseline], [*spreads, 0], caption + "."
    return bars(
        title or f"Validation {SCORE_NAMES[score]} of each model",
        [result.name for result in results],
        [result.scored() for result in results],
        [result.written() for result in results],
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
        return [_k_panel(title, swept, best)]

    def draw(axes: Axes) -> None:
        for (top, results), colour in zip(reversed(subsets.items()), cycle(COLOURS), strict=False):
            ks, scores = np.array([(result.k, result.scored()) for result in results]).T
            axes.plot(ks, scores, "o-", c=colour, label=subset_name(top), clip_on=False)
        _k_frame(axes, ks, best)

    panels = [_k_panel(f"{title}, {subset_name(best.top)}", subsets[best.top], best)]
    if len(subsets) > 1:
        panels.append(Panel(f"Validation {SCORE_NAMES[score]} on each subset", draw))
    return panels


def _k_frame(axes: Axes, ks: NDArray[np.float64], best: Evaluation) -> None:
    """Ring the best result, and label the axes."""
    score = best.score
    axes.plot(best.k or 0, best.scored(), "o", c=RED, ms=11, mfc="none", clip_on=False)
    frame(axes, "Neighbours, k", capitalised(SCORE_NAMES[score]), shares=score in ("error", "balanced"))
    if len(ks) <= 10 and np.diff(ks).min() > np.ptp(ks) / 25:
        axes.set_xticks(ks)


def _k_panel(title: str, results: Sequence[Evaluation], best: Evaluation) -> Panel:
    """One subset's score against k. An error also has its spread, and its training and test curves."""
    figures = [(each.k, each.scored(), each.variance, each.train_error, each.test_error) for each in results]
    ks, scores, variances, train, test = np.array(figures, float).T
    marker = "o" if len(ks) <= 30 else ""

    def draw(axes: Axes) -> None:
        lines = [("validation", scores, BLUE)]
        if best.score in ("error", "rmse"):
            spread = np.sqrt(variances)
            axes.fill_between(ks, scores - spread, scores + spread, color=BLUE, alpha=0.13, lw=0)
            validation = "validation ± 1 SD" if np.isfinite(spread).any() else "validation"
            lines = [("training", train, GREY), (validation, scores, BLUE), ("test", test, ORANGE)]
        for name, values, colour in lines:
            if np.isfinite(values).any():
                axes.plot(ks, values, marker=marker, c=colour, label=name, clip_on=False)
        _k_frame(axes, ks, best)

    return Panel(title, draw)


def reliability_panel(comparison: Comparison) -> Panel:
    """How often the chosen model's answers are right, against the probability that it gives them."""

    def draw(axes: Axes) -> None:
        least = 0.9
        for name, predictions in comparison.predictions.items():
            stated, right, sizes = predictions.once().reliability()
            spread = np.sqrt(right * (1 - right) / sizes)
            axes.vlines(stated, right - spread, right + spread, _COLOURS[name], lw=1)
            axes.plot(stated, right, "o-", c=_COLOURS[name], label=name, clip_on=False)
            least = min(least, stated.min(), (right - spread).min())
        ends = (max(least - 0.03, 0), 1)
        axes.plot(ends, ends, "--", c=GREY, lw=1)
        _shares_frame(axes, "Probability given to the answer", "Answers that are right")
        axes.set(xlim=ends, ylim=ends)

    caption = "On the dashed line, probabilities are true. Below it, the model is too sure. Lines: ± 1 SE."
    return Panel("Reliability of the probabilities", draw, caption=caption)


def coverage_panel(comparison: Comparison) -> Panel:
    """The chosen model's error when it answers only its surest rows."""

    def draw(axes: Axes) -> None:
        flawless = 1.0
        for name, predictions in comparison.predictions.items():
            shares, errors = predictions.coverage()
            flawless = shares[errors > 0].min(initial=flawless)
            # Among the first few answers, one mistake would set the scale of the whole plot.
            steady = (shares >= 0.05) & (shares * len(predictions.rows) >= 20) | (shares == 1)
            axes.plot(shares[steady], errors[steady], c=_COLOURS[name], label=name)
            axes.plot(1, errors[-1], "o", c=_COLOURS[name], clip_on=False)
        axes.set_xlim(0.8 if 0.85 < flawless < 1 else 0, 1)  # a good model's whole curve is at the right edge
        _shares_frame(axes, "Rows answered, surest first", "Error among the answers")

    return Panel("Error against share answered", draw)


def gains_panels(comparison: Comparison) -> list[Panel]:
    """Gains, and precision against recall. Nothing unless a class is looked for."""
    curves, sought = {}, comparison.decision.sought
    for name, predictions in comparison.predictions.items():
        part = predictions.once()
        if part.chances is not None and (part.truth == sought).any():
            _, taken, found = found_by_rank(part.truth == sought, part.chances, np.ones(len(part.rows)))
            kept = np.unique(np.linspace(0, len(taken) - 1, _POINTS).round().astype(np.int64))
            curves[name] = taken[kept], found[kept]
    if sought is None or not curves:
        return []

    def gains(axes: Axes) -> None:
        for name, (taken, found) in curves.items():
            shares = np.append(0, taken / taken[-1]), np.append(0, found / found[-1])
            axes.plot(*shares, c=_COLOURS[name], label=name)
        axes.plot([0, 1], [0, 1], "--", c=GREY, lw=1)
        axes.set_xlim(0, 1)
        _shares_frame(axes, "Rows taken, likeliest first", "Rows of the class found")

    def precision(axes: Axes) -> None:
        for name, (taken, found) in curves.items():
            steady = taken >= min(_STEADY, taken[-1])
            axes.plot((found / found[-1])[steady], (found / taken)[steady], c=_COLOURS[name], label=name)
        taken, found = next(iter(curves.values()))
        axes.axhline(found[-1] / taken[-1], ls="--", c=GREY, lw=1)
        axes.set_xlim(0, 1)
        _shares_frame(axes, "Recall: rows of the class found", "Precision of the rows taken")

    caption = "The dashed line is what taking rows at random gives."
    return [
        Panel(f'Gains for "{comparison.classes[sought]}"', gains, caption=caption),
        Panel("Precision against recall", precision, caption=caption),
    ]


def _shares_frame(axes: Axes, across: str, up: str) -> None:
    """Label a plot that has percentages on both axes."""
    axes.locator_params("x", steps=[1, 2, 5, 10], nbins=5)
    axes.xaxis.set_major_formatter("{x:.0%}")
    frame(axes, across, up, whole=False)
