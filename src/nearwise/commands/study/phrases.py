"""A study's models and figures, as parts of sentences."""

import numpy as np

from nearwise.commands.compare.comparison import SCORE_NAMES, Evaluation
from nearwise.models.base import model_class
from nearwise.models.scoring import Confusion
from nearwise.options.validation import Score
from nearwise.wording import counted, listed, percent


def title_of(result: Evaluation) -> str:
    return model_class(result.settings.model).title if result.settings else result.model


def spoken(result: Evaluation) -> str:
    model = title_of(result)
    if result.k:
        model += f" with k = {result.k}"
    return model if result.top == "all" else f"{model} on the top {counted(result.top, 'column')}"


def right(error: float) -> str:
    return percent(1 - error, 2 if 0 < error < 0.02 else 1 if error else 0)


def gets(result: Evaluation, error: float) -> str:
    """One of its errors, as in "it gets 95% right"."""
    return f"{right(error)} right" if result.task == "classify" else f"an RMSE of {result.shown(error)}"


def scored(result: Evaluation, score: Score) -> str:
    return f"{right(result.error)} right" if score == "error" else result.written(score)


def achieved(result: Evaluation, score: Score) -> str:
    """A figure in the label's units says which score it is."""
    return (f"an {SCORE_NAMES[score]} of " if result.task == "regress" else "") + scored(result, score)


def commonest_mistakes(confusion: Confusion, most: int) -> str:
    counts = confusion.counts * ~np.eye(len(confusion.classes), dtype=np.bool_)
    pairs = zip(*np.unravel_index(np.argsort(-counts, None, kind="stable")[:most], counts.shape), strict=True)
    return listed(
        [
            f'{counted(counts[truth, answer], "row")} of class "{confusion.classes[truth]}" '
            f'called "{confusion.classes[answer]}"'
            for truth, answer in pairs
            if counts[truth, answer]
        ]
    )
