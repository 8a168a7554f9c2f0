"""A study's figures, as parts of sentences."""

import numpy as np

from nearwise.commands.compare.comparison import SCORE_NAMES, Evaluation
from nearwise.models.scoring import Confusion
from nearwise.wording import counted, listed, percent


def right(error: float) -> str:
    """The share of right answers, with more digits near 100%."""
    return percent(1 - error, 2 if 0 < error < 0.02 else 1 if error else 0)


def gets(result: Evaluation, error: float) -> str:
    """One of a result's errors, as in "it gets 95% right"."""
    return f"{right(error)} right" if result.task == "classify" else f"an RMSE of {result.shown(error)}"


def achieved(result: Evaluation) -> str:
    """A result's figure by the score of its comparison, as in "it gets an AUC of 0.912"."""
    if result.score == "error":
        return f"{right(result.error)} right"
    article = "a" if result.score in ("balanced", "logloss") else "an"
    return f"{article} {SCORE_NAMES[result.score]} of {result.written()}"


def commonest_mistakes(confusion: Confusion) -> str:
    """The two largest cells of a confusion matrix that are off its diagonal."""
    counts = confusion.counts * ~np.eye(len(confusion.classes), dtype=np.bool_)
    pairs = zip(*np.unravel_index(np.argsort(-counts, None, kind="stable")[:2], counts.shape), strict=True)
    return listed(
        [
            f'{counted(counts[truth, answer], "row")} of class "{confusion.classes[truth]}" '
            f'called "{confusion.classes[answer]}"'
            for truth, answer in pairs
            if counts[truth, answer]
        ]
    )
