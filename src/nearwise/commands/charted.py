"""What the commands that look at one data set and draw it have in common."""

from abc import abstractmethod
from collections.abc import Callable
from typing import TypeVar

from nearwise.commands.suitability import check_task
from nearwise.errors import InputError
from nearwise.files import PathLike, tracking
from nearwise.options.shared import ChartOptions
from nearwise.report.canvas import Panel, check_chart, save_chart
from nearwise.report.document import Result
from nearwise.runtime.process import running
from nearwise.tables.dataset import Dataset
from nearwise.tables.infer.loading import load_training


class Charted(Result):
    """A result that can be drawn to a file."""

    @abstractmethod
    def panels(self) -> list[Panel]: ...

    def plot(self, path: PathLike) -> None:
        """Draw the charts as .png, .svg or .pdf."""
        if not (panels := self.panels()):
            raise InputError(f"This result has nothing to draw, so {path} was not written.")
        save_chart(panels, path)


Found = TypeVar("Found", bound=Charted)


@tracking()
def examine(
    data: object,
    options: ChartOptions,
    work: Callable[[Dataset], Found],
    *,
    need_label: bool = True,
    texts: bool = False,
) -> Found:
    """Read the data, do the work on it, and draw the result if asked to."""
    if options.plot is not None:
        check_chart(options.plot)
    with running(options.threads, options.device):
        dataset = load_training(data, options.reading, options.table, need_label=need_label, texts=texts)
        check_task(options, dataset.recipe)
        result = work(dataset)
    if options.plot is not None:
        result.plot(options.plot)
    return result
