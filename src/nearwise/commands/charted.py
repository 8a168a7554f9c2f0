"""What the commands that look at one data set and draw it have in common."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from typing import TypeVar

from nearwise.commands.source import input_paths
from nearwise.files import PathLike
from nearwise.options.shared import ChartOptions
from nearwise.report.canvas import Panel, check_chart, save_chart
from nearwise.report.document import Result
from nearwise.runtime.process import running
from nearwise.tables.dataset import Dataset
from nearwise.tables.infer.loading import load_training


class Charted(Result):
    @abstractmethod
    def panels(self) -> list[Panel]: ...

    def plot(self, path: PathLike, inputs: Sequence[object] = ()) -> None:
        """Draw the charts as .png, .svg or .pdf, but never over one of `inputs`."""
        save_chart(self.panels(), path, inputs)


Found = TypeVar("Found", bound=Charted)


def examine(
    data: object,
    options: ChartOptions,
    work: Callable[[Dataset], Found],
    *,
    test: object = None,
    need_label: bool = True,
    texts: bool = False,
) -> Found:
    """Read the data, do the work on it, and draw the result if asked to, but over neither it nor `test`."""
    inputs, plot = input_paths(data, test, options.table.labels), options.plot
    if plot is not None:
        check_chart(plot, inputs)
    with running(options.threads):
        result = work(load_training(data, options.reading, options.table, need_label=need_label, texts=texts))
    if plot is not None:
        result.plot(plot, inputs)
    return result
