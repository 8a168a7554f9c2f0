"""What the commands that look at one data set and draw it have in common."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from nearwise.commands.fit import input_paths
from nearwise.files import PathLike
from nearwise.formats.options import ReadOptions
from nearwise.options.keywords import Options
from nearwise.report.canvas import Panel, check_chart, render, save_chart
from nearwise.report.document import Picture, Result
from nearwise.tables.dataset import Dataset
from nearwise.tables.infer.loading import load_training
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
    data: Any,
    given: Options,
    plot: PathLike | None,
    work: Callable[[Dataset], Found],
    *,
    test: Any = None,
    need_label: bool = True,
) -> Found:
    """Read the data, do the work on it, and draw the result if asked to, but over neither it nor `test`."""
    inputs = input_paths(data, test, given.get("labels"))
    if plot is not None:
        check_chart(plot, inputs)
    with given.running():
        result = work(
            load_training(data, given.as_(ReadOptions), given.as_(ColumnOptions), need_label=need_label)
        )
    if plot is not None:
        result.plot(plot, inputs)
    return result
