"""The options of `predict`."""

from dataclasses import dataclass
from typing import Annotated

from nearwise.commands.options import DaskOptions, LearningOptions, RowsOutput
from nearwise.errors import InputError
from nearwise.options.columns import ColumnOptions
from nearwise.options.declaration import Option, Options
from nearwise.options.parsers import anything, fraction, switch
from nearwise.progress import option


@dataclass(frozen=True)
class AnswerOptions(Options):
    """The columns to add to each answer."""

    votes: Annotated[bool, Option(switch, "", "Add each row's tally of neighbours, as in 2:7 0:2 6:1.")] = (
        False
    )
    truth: Annotated[
        bool, Option(switch, "", "Add the input's own label, so that mistakes can be listed.")
    ] = False
    why: Annotated[
        bool,
        Option(
            switch, "", "Add the columns that weighed most in each answer, and its nearest training rows."
        ),
    ] = False
    proba: Annotated[bool, Option(switch, "", "Add each class's probability.")] = False
    interval: Annotated[
        float | None,
        Option(fraction, "LEVEL", "For a number, add the bounds that hold it this often, such as 0.9."),
    ] = None
    scores: Annotated[bool, Option(switch, "", "Add the raw values that `cutoff` and `band` apply to.")] = (
        False
    )


@dataclass(frozen=True, kw_only=True)
class PredictOptions(LearningOptions):
    command = "predict"

    output: RowsOutput = None
    template: Annotated[
        object, Option(anything, "FILE", "Write the answers in the form of this sample submission.")
    ] = None
    answers: AnswerOptions
    table: ColumnOptions
    dask: DaskOptions

    def __post_init__(self) -> None:
        # With a template, `proba` adds no column: it says what the template's own column takes.
        given = self.values()
        added = [name for name in (*AnswerOptions.declared(), "keep") if given[name] and name != "proba"]
        if self.template is not None and added:
            raise InputError(f"{option('template')} sets the columns. Leave out {option(added[0])}.")
