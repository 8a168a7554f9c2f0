"""The options of `predict`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from nearwise.commands.options import LearningOptions
from nearwise.errors import InputError
from nearwise.files import PathLike
from nearwise.options.columns import ColumnOptions
from nearwise.options.declaration import Option, Options
from nearwise.options.parsers import anything, path, switch, whole
from nearwise.progress import option

if TYPE_CHECKING:
    import polars as pl
    from distributed import Client

Write = Callable[["pl.DataFrame"], object]


@dataclass(frozen=True)
class AnswerOptions(Options):
    """The columns to add to each answer."""

    votes: Annotated[bool, Option(switch, "", "Add each row's tally of neighbours, as in 2:7 0:2 6:1.")] = (
        False
    )
    proba: Annotated[bool, Option(switch, "", "Add each class's probability.")] = False
    scores: Annotated[bool, Option(switch, "", "Add the raw values that `cutoff` and `band` apply to.")] = (
        False
    )


@dataclass(frozen=True, kw_only=True)
class PredictOptions(LearningOptions):
    command = "predict"

    output: Annotated[
        PathLike | Write | None,
        Option(
            lambda value: value if callable(value) else path(value),
            "FILE",
            "Write the answers here: .csv, .tsv, .csv.gz, .parquet or .xlsx.",
            ["-o", "--output"],
        ),
    ] = None
    answers: AnswerOptions
    table: ColumnOptions
    scheduler: Annotated[
        str | None, Option(anything, "ADDRESS|local", "Label on a Dask cluster.", section="Running")
    ] = None
    client: Annotated[
        "Client | None", Option(anything, "Client", "A Dask client, in place of `scheduler`.", [])
    ] = None
    shards: Annotated[
        int | None,
        Option(
            whole(),
            "N",
            "Split the model's rows among the workers. Default: as their memory needs.",
            section="Running",
        ),
    ] = None

    def __post_init__(self) -> None:
        if self.shards and self.cluster is None:
            raise InputError(
                f"{option('shards')} splits a model among workers, so it needs {option('scheduler')}."
            )

    @property
    def cluster(self) -> "str | Client | None":
        return self.scheduler if self.client is None else self.client
