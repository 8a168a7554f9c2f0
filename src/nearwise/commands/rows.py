"""What the commands that answer an input row by row have in common."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from functools import reduce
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


@dataclass(frozen=True)
class RowSink:
    """Takes frames of answers to a file, a function or memory."""

    write: Write
    _kept: list[pl.DataFrame]

    @staticmethod
    @contextmanager
    def of(output: PathLike | Write | None) -> Iterator["RowSink"]:
        kept: list[pl.DataFrame] = []
        if output is None or callable(output):
            yield RowSink(kept.append if output is None else output, kept)
        else:
            with table_writer(output) as write:
                yield RowSink(write, kept)

    def frame(self) -> pl.DataFrame | None:
        """All the answers, if they were kept in memory. Unlike `concat`, `vstack` works after a fork."""
        return reduce(pl.DataFrame.vstack, self._kept) if self._kept else None


@dataclass(frozen=True, eq=False, repr=False)
class Rows(Result):
    """A result that is mainly a table, which may have been written and not kept."""

    _frame: pl.DataFrame | None

    @property
    def frame(self) -> pl.DataFrame:
        """The table that the command writes."""
        if self._frame is None:
            raise InputError(
                f"The answers went to {progress.option('output')} batch by batch. "
                "Leave it out to keep them in memory."
            )
        return self._frame

    def to_pandas(self) -> "pandas.DataFrame":
        import pandas

        return pandas.DataFrame(self.frame.to_dict(as_series=False))

    def _first_rows(self, left: int) -> Iterator[TableBlock]:
        if self._frame is not None and len(self._frame):
            title = f"The first {_ROWS_SHOWN} rows" if len(self._frame) > _ROWS_SHOWN else ""
            yield TableBlock(self._frame.columns, self._frame.head(_ROWS_SHOWN).rows(), title, left=left)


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

    The first rows are often all of them. Until they are done, the search shows its own progress.
    """
    with ExitStack() as stack:
        advance: progress.Advance | None = None

        def done(share: float) -> None:
            nonlocal advance
            advance = advance or stack.enter_context(progress.task(title, _STEPS))
            advance(round(share * _STEPS))

        yield done
