"""Charts of how far a model's numbers are off."""

import numpy as np

from nearwise.commands.compare.comparison import Predictions
from nearwise.kernels.arrays import Floats
from nearwise.report.canvas import BLUE, GREY, ORANGE, Axes, Panel
from nearwise.report.plots import beyond
from nearwise.wording import figure

_MOST_POINTS = 1500  # more would only blacken the plot, and swell the file
_BINS, _LEAST_BIN = 10, 30


def residual_panels(predictions: Predictions) -> list[Panel]:
    """Predicted against true, and the residuals against the predictions."""
    order = np.argsort(predictions.answers, kind="stable")
    answers, truth = predictions.answers[order], predictions.truth[order]
    shown, residuals = slice(None, None, -(-len(order) // _MOST_POINTS)), truth - answers
    ends, reach = _ends(np.append(answers, truth)), _ends(residuals)

    def scatter(axes: Axes, values: Floats, title: str, limits: tuple[float, float]) -> None:
        opacity = max(0.25, min(0.8, 8 / len(answers[shown]) ** 0.5))
        axes.plot(answers[shown], values[shown], "o", c=BLUE, ms=3, mew=0, alpha=opacity)
        axes.set(xlabel="Predicted", ylabel=title, ylim=limits)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_major_formatter(lambda value, _: f"{value:,.10g}" if abs(value) < 1e8 else figure(value))
        axes.locator_params("x", nbins=4)

    def against_truth(axes: Axes) -> None:
        scatter(axes, truth, "True", ends)
        axes.plot(ends, ends, "--", c=GREY, lw=1)
        axes.set_xlim(ends)

    def against_residuals(axes: Axes) -> None:
        scatter(axes, residuals, "True less predicted", reach)
        axes.axhline(0, ls="--", c=GREY, lw=1)
        bins = np.array_split(np.arange(len(order)), min(_BINS, max(1, len(order) // _LEAST_BIN)))
        bands = np.array([np.quantile(residuals[rows], [0.05, 0.95]) for rows in bins])
        axes.plot([np.median(answers[rows]) for rows in bins], bands, c=ORANGE)
        axes.set_xlim(_ends(answers))

    exact = f"On the dashed line, an answer is exact.{_beyond(truth, ends)}"
    usual = f"Nine in ten rows lie between the orange lines.{_beyond(residuals, reach)}"
    return [
        Panel("Predicted against true", against_truth, caption=exact),
        Panel("Residuals", against_residuals, caption=usual),
    ]


def _ends(values: Floats) -> tuple[float, float]:
    """The range of an axis, which a few wild values do not stretch."""
    lower, upper = np.quantile(values, [0.01, 0.99])
    low, high = max(values.min(), 1.5 * lower - upper / 2), min(values.max(), 1.5 * upper - lower / 2)
    margin = (high - low) / 25 or 1
    return low - margin, high + margin


def _beyond(values: Floats, ends: tuple[float, float]) -> str:
    return beyond(int(np.count_nonzero((values < ends[0]) | (values > ends[1]))))
