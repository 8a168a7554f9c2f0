"""What the commands that look at one data set and draw it have in common."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from nearwise.api.display import Picture, Result, Table
from nearwise.api.fit import input_paths
from nearwise.api.options import Options
from nearwise.files import PathLike
from nearwise.formats.options import ReadOptions
from nearwise.report.canvas import Panel, check_chart, render, save_chart
from nearwise.tables.dataset import Dataset
from nearwise.tables.loading import load_training
from nearwise.tables.options import ColumnOptions


class Charted(Result):
    @abstractmethod
    def panels(self) -> list[Panel]: ...

    def plot(self, path: PathLike, inputs: Sequence[object] = ()) -> None:
        """Draw the charts as .png, .svg or .pdf, but never over one of `inputs`."""
        save_chart(self.panels(), path, inputs)

    def pictures(self) -> Iterator[Picture]:
        panels = self.panels()
        yield Picture(render(panels, dpi=100), "; ".join(panel.title for panel in panels))


Found = TypeVar("Found", bound=Charted)


def examine(
    data: Any, given: Options, plot: PathLike | None, work: Callable[[Dataset], Found], *, need_label: bool
) -> Found:
    """Read the data, do the work on it, and draw the result if asked to."""
    inputs = input_paths(data, given.get("labels"))
    if plot is not None:
        check_chart(plot, inputs)
    with given.running():
        result = work(
            load_training(data, given.as_(ReadOptions), given.as_(ColumnOptions), need_label=need_label)
        )
    if plot is not None:
        result.plot(plot, inputs)
    return result


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def listed(names: Sequence[str], most: int = 6) -> str:
    """As in "a, b and c", or "a, b and 7 more"."""
    shown = list(names) if len(names) <= most else [*names[: most - 1], f"{len(names) - most + 1:,} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))


def figure(value: float) -> str:
    """Four or more significant digits, and an exponent only at the extremes."""
    return f"{value:,.0f}" if 1000 <= abs(value) < 1e15 else f"{value:.4g}"


def abridged(table: Table, most: int = 100) -> Table:
    """A long table's first lines. The JSON document has them all."""
    if len(table.rows) <= most:
        return table
    rest = [f"({len(table.rows) - most:,} more)", *[None] * (len(table.header) - 1)]
    return replace(table, rows=[*table.rows[:most], rest])
