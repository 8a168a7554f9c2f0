"""The options that the commands which take a model, or learn one, have in common."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Protocol, Self, runtime_checkable

from nearwise.errors import InputError
from nearwise.files import PathLike
from nearwise.models.settings import Settings
from nearwise.options.columns import ColumnOptions
from nearwise.options.declaration import Option, Options, Without
from nearwise.options.parsers import anything, path, whole
from nearwise.options.shared import DataOptions
from nearwise.options.validation import DecisionOptions, ScoreOption
from nearwise.progress import option

if TYPE_CHECKING:
    import polars as pl
    from distributed import Client

Write = Callable[["pl.DataFrame"], object]
RowsOutput = Annotated[
    PathLike | Write | None,
    Option(
        lambda value: value if callable(value) else path(value),
        "FILE",
        "Write the answers here: .csv, .tsv, .csv.gz, .parquet or .xlsx.",
        ["-o", "--output"],
    ),
]


@runtime_checkable
class _Compared(Protocol):
    """A result of `compare`, which cannot be imported here."""

    def fit_options(self) -> dict[str, object]: ...


@dataclass(frozen=True, kw_only=True)
class LearningOptions(DataOptions):
    settings: Settings
    score: ScoreOption = None
    decision: DecisionOptions
    table: Annotated[ColumnOptions, Without(["keep"])]

    @classmethod
    def parse(cls, given: Mapping[str, object]) -> Self:
        """A result of `compare` may stand for the model. Any other option that is given outranks its own."""
        if isinstance(chosen := given.get("model"), _Compared):
            others = {name: value for name, value in given.items() if name != "model" and value is not None}
            given = chosen.fit_options() | others
        return super().parse(given)


@dataclass(frozen=True)
class DaskOptions(Options):
    scheduler: Annotated[
        str | None, Option(anything, "ADDRESS|local", "Work on a Dask cluster.", section="Running")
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
