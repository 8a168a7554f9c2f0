"""What the commands that answer an input row by row have in common."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property, reduce
from typing import TYPE_CHECKING

import polars as pl

from nearwise import progress
from nearwise.commands.options import DaskOptions, Write
from nearwise.errors import InputError, require_extra
from nearwise.files import PathLike
from nearwise.formats.writing import table_writer
from nearwise.report.blocks import TableBlock
from nearwise.report.document import Result
from nearwise.runtime.device import uses_gpu

if TYPE_CHECKING:
    import pandas

    from nearwise.distributed.cluster import Cluster

_ROWS_SHOWN = 5
_STEPS = 10**9  # a progress bar counts in whole steps, and a batch knows only its share of the input


@dataclass(frozen=True, eq=False, repr=False)
class TableResult(Result):
    """A result that is mainly a table."""

    _batches: Sequence[pl.DataFrame] | None
    """The table's parts. There are none if they were written to an output instead."""

    @cached_property
    def frame(self) -> pl.DataFrame:
        """The table that the command writes."""
        if not self._batches:
            raise InputError(
                f"The answers went to {progress.option('output')} batch by batch. "
                "Leave it out to keep them in memory."
            )
        return reduce(pl.DataFrame.vstack, self._batches)  # unlike `concat`, this works after a fork

    def to_pandas(self) -> "pandas.DataFrame":
        import pandas

        return pandas.DataFrame(self.frame.to_dict(as_series=False))

    def _first_rows(self, left: int) -> Iterator[TableBlock]:
        if self._batches and len(self.frame):
            title = f"The first {_ROWS_SHOWN} rows" if len(self.frame) > _ROWS_SHOWN else ""
            yield TableBlock(self.frame.columns, self.frame.head(_ROWS_SHOWN).rows(), title, left=left)


def writer_to(output: PathLike | Write) -> AbstractContextManager[Write]:
    """Yield the function that takes each batch: the output itself, or one that writes to that file."""
    return nullcontext(output) if callable(output) else table_writer(output)


def named_apart(columns: Iterable[pl.Series], suffix: str, taken: Iterable[str] = ()) -> list[pl.Series]:
    """The columns, with `suffix` added to each name that is `taken` or that an earlier column has."""
    names, renamed = set(taken), []
    for column in columns:
        name = column.name
        while name in names:
            name += suffix
        names.add(name)
        renamed.append(column.alias(name))
    return renamed


def connected_to(dask: DaskOptions) -> AbstractContextManager["Cluster | None"]:
    """The cluster that the options ask for, if any."""
    if dask.cluster is None:
        return nullcontext()
    if uses_gpu():
        raise InputError(
            f"Dask's workers use no GPU. Give {progress.option('device', 'cuda')} or a cluster, not both."
        )
    require_extra("dask", "distributed", "cryptography")
    from nearwise.distributed.cluster import connected

    return connected(dask.cluster)


@contextmanager
def shares_of(title: str) -> Iterator[Callable[[float], None]]:
    """Yield a function to call with each share of an input that is done.

    The bar starts at the first call. An input is often one batch, and the search's own bar then says more.
    """
    with ExitStack() as stack:
        advance: progress.Advance | None = None

        def done(share: float) -> None:
            nonlocal advance
            advance = advance or stack.enter_context(progress.task(title, _STEPS))
            advance(round(share * _STEPS))

        yield done
