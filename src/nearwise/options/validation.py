"""How models are validated, and what their answers are held to."""

from dataclasses import dataclass
from typing import Annotated, Literal, get_args

from nearwise.options import parsers
from nearwise.options.declaration import Option, Options
from nearwise.options.shared import Seed

ClassScore = Literal["error", "balanced", "auc"]
NumberScore = Literal["rmse", "mae"]
Score = Literal[ClassScore, NumberScore]
SCORES = {"classify": get_args(ClassScore), "regress": get_args(NumberScore)}
ScoreOption = Annotated[
    Score | None,
    Option(
        parsers.choice(*get_args(Score)),
        "NAME",
        "What to aim at: error (default), balanced (default with `class_weight`) or auc; "
        "for numbers, rmse (default) or mae.",
        section="The model",
    ),
]


def score_for(score: Score | None, class_weight: str | None, task: str) -> Score:
    """Whoever asks for rare classes to count alike means that of the choice too, unless they name a score."""
    return score or ("rmse" if task == "regress" else "balanced" if class_weight else "error")


@dataclass(frozen=True)
class ValidationOptions(Options):
    """Stratified `folds` or, where `splits` is given, that many random splits that each hold out a share."""

    section = "Validation"

    folds: Annotated[
        int | Literal["loo"],
        Option(parsers.whole(2, words=["loo"]), "N|loo", "Stratified folds, or leave-one-out. Default: 5."),
    ] = 5
    splits: Annotated[int | None, Option(parsers.whole(), "N", "Random splits in place of folds.")] = None
    holdout: Annotated[
        float,
        Option(parsers.fraction, "SHARE", "The share that each random split holds out. Default: 0.2."),
    ] = 0.2
    seed: Seed = 0


Rates = tuple[tuple[str | None, float], ...]


def _written_rates(rates: Rates) -> str:
    return parsers.joined(rate if label is None else f"{label}={rate}" for label, rate in rates)


@dataclass(frozen=True)
class DecisionOptions(Options):
    section = "Cutting and setting aside"

    cutoff: Annotated[
        float | None,
        Option(
            parsers.number,
            "X",
            "On two classes, answer the second from this score up: its probability, or linear's output.",
        ),
    ] = None
    band: Annotated[
        tuple[float, float] | None,
        Option(
            parsers.band,
            "LOW:HIGH",
            "On two classes, set aside the rows that score strictly between these.",
            write=lambda ends: "{}:{}".format(*ends),
        ),
    ] = None
    max_error: Annotated[
        Rates,
        Option(
            parsers.rates,
            "[CLASS=]RATE",
            "Set doubtful rows aside, so that the answers, or one class's, are wrong at most this often.",
            repeated=True,
            write=_written_rates,
        ),
    ] = ()
    """The error allowed among the answers of a class; None stands for all the classes not named."""
