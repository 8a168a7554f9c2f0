"""Results go to standard output; choices made, warnings and progress to standard error."""

import errno
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

import click

from nearwise import progress
from nearwise.options.command_line import quoted, shell_words
from nearwise.options.declaration import Options
from nearwise.report.blocks import printable
from nearwise.report.document import Result

if TYPE_CHECKING:
    import polars as pl

_PATIENCE = 0.4  # seconds before a task is worth a bar


def _printable_lines(text: str) -> str:
    return "\n".join(map(printable, text.split("\n")))


def say(message: str) -> None:
    click.echo(_printable_lines(message), file=sys.stderr)


def _print(text: str | bytes, *, err: bool = False, nl: bool = True) -> None:
    try:
        click.echo(text, err=err, nl=nl)
    except OSError as error:
        if error.errno == errno.EINVAL:  # what Windows says of a pipe whose reader has gone
            raise BrokenPipeError(errno.EPIPE, error.strerror) from error
        raise


def current() -> "Terminal":
    """The terminal of the command that is running."""
    terminal: Terminal = click.get_current_context().obj
    return terminal


def show(result: Result, *, err: bool = False) -> None:
    """Print a result, as JSON where `--json` was given."""
    if text := result.to_json() if current().as_json else repr(result):
        _print(text, err=err)


class Terminal(progress.Listener):
    """Says each thing once, however many batches or splits report it. Being quiet hides no warning."""

    def __init__(self, options: type[Options], quiet: bool = False, as_json: bool = False) -> None:
        self.options, self.quiet, self.as_json = options, quiet, as_json
        self._said: set[str] = set()
        self._rows_begun = False

    def print_rows(self, frame: "pl.DataFrame") -> None:
        """CSV in UTF-8, as a file would hold it. Only a terminal has its control characters spelt out."""
        from nearwise.formats.writing import as_csv

        text = as_csv(frame, header=not self._rows_begun)
        self._rows_begun = True
        _print(_printable_lines(text) if sys.stdout.isatty() else text.encode(), nl=False)

    def note(self, message: str) -> None:
        if not self.quiet:
            self._say_once(message)

    def warn(self, message: str) -> None:
        self._say_once(f"Warning: {message}")

    def option(self, name: str, value: object) -> str:
        return " ".join(map(quoted, shell_words(self.options, name, value)))

    def _say_once(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            say(message)

    @contextmanager
    def task(self, title: str, total: int | None) -> Iterator[progress.Advance]:
        scrolling = self._rows_begun and sys.stdout.isatty()  # a bar would share its line with a row
        if self.quiet or scrolling or not sys.stderr.isatty():
            yield lambda _steps: None
            return
        steps: list[int] = []
        ended = threading.Event()
        drawing = threading.Thread(
            target=_draw_bar, args=(printable(title), total, steps, ended), daemon=True
        )
        drawing.start()
        try:
            yield steps.append
        finally:
            ended.set()
            drawing.join()


def _draw_bar(title: str, total: int | None, steps: list[int], ended: threading.Event) -> None:
    """Show the sum of `steps` until the task has ended. A short task gets no bar, nor waits for Rich."""
    if ended.wait(_PATIENCE):
        return
    from rich import progress as rich
    from rich.console import Console

    bar = rich.Progress(
        rich.TextColumn("{task.description}", markup=False),
        rich.BarColumn(),
        rich.TaskProgressColumn() if total else rich.TextColumn("{task.completed:,.0f}"),
        rich.TimeRemainingColumn() if total else rich.TimeElapsedColumn(),
        console=Console(file=sys.stderr),
        transient=True,
        redirect_stdout=False,
    )
    task = bar.add_task(title, total=total, completed=sum(steps))
    with bar:
        while not ended.wait(0.1):
            bar.update(task, completed=sum(steps))
