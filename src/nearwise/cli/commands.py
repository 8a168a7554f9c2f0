"""Each command in a shell: its arguments, its help, and the function that it calls."""

import sys
from collections.abc import Callable
from functools import partial

import click
from click.exceptions import Exit

import nearwise
from nearwise import progress
from nearwise.cli.options import Command
from nearwise.cli.terminal import current, show
from nearwise.commands.audit.options import AuditOptions
from nearwise.commands.cluster.options import ClusterOptions
from nearwise.commands.compare.options import CompareOptions
from nearwise.commands.describe.options import DescribeOptions
from nearwise.commands.explain.options import ExplainOptions
from nearwise.commands.fit.options import FitOptions
from nearwise.commands.neighbours.options import NeighboursOptions
from nearwise.commands.predict.options import PredictOptions
from nearwise.commands.rank.options import RankOptions
from nearwise.commands.read.options import ReadCommandOptions
from nearwise.commands.study.options import StudyOptions
from nearwise.errors import InputError, require_extra
from nearwise.options.declaration import CommandOptions
from nearwise.report.document import Result
from nearwise.server.options import ServeOptions
from nearwise.wording import percent

COMMANDS: dict[str, Command] = {}
"""By name, in the order of `nearwise --help`."""

_data = click.argument(
    "data", nargs=-1, required=True, callback=lambda _context, _argument, paths: list(paths)
)
_source, _input = click.argument("source"), click.argument("input")


def _command(options: type[CommandOptions]) -> Callable[[Callable[..., Result | None]], Command]:
    return lambda run: COMMANDS.setdefault(options.command, Command(options, run))


def _writing_rows(run: Callable[..., Result], output: str | None) -> Result | None:
    """Without a file for them, the rows take standard output, and the summary goes to standard error."""
    terminal = current()
    if terminal.as_json or output not in (None, "-"):
        return run(output=None if output == "-" else output)
    if sys.__stdout__ is None:
        raise InputError("Standard output is closed, so the answers would be lost. Give -o FILE.")
    result = run(output=terminal.print_rows)
    if not terminal.quiet:
        show(result, err=True)
    return None


@_command(PredictOptions)
@_source
@_input
def predict(source: str, input: str, output: str | None, **given: object) -> Result | None:
    """Label new rows, or predict their number.

    SOURCE is labelled data or a saved model. Where INPUT has labels too, the answers are scored against them.
    Either may be - for standard input. Without -o, the answers go to standard output.
    """
    return _writing_rows(partial(nearwise.predict, source, input, **given), output)


@_command(FitOptions)
@_data
def fit(**given: object) -> Result:
    """Save a model.

    It learns from labelled DATA; several files are pooled. predict, explain, read and serve take the model.
    One with neighbours holds its training rows, so share it as you would them.
    """
    fitted = nearwise.fit(**given)
    progress.note(f"Saved {given['output']}.")
    return fitted


@_command(CompareOptions)
@_data
def compare(**given: object) -> Result:
    """Cross-validate models, values of k and column subsets.

    All get the same splits of labelled DATA; several files are pooled. It says which to use.
    """
    return nearwise.compare(**given)


@_command(DescribeOptions)
@_data
def describe(**given: object) -> Result:
    """Show the label, columns, gaps, duplicates and sample pictures.

    It also finds identical rows with different labels, and a column that gives the label away.
    """
    return nearwise.describe(**given)


@_command(RankOptions)
@_data
def rank(**given: object) -> Result:
    """Show which columns say most about the label.

    Each column is tested against the label by chi-square. For pictures, --plot draws a heat map.
    """
    return nearwise.rank(**given)


@_command(ClusterOptions)
@_data
def cluster(**given: object) -> Result:
    """Find groups in the rows; needs no label.

    It runs k-means, unless --link is given. For --link on a table, the columns' differences are summed, and
    one differing category counts 1; --metric chooses another distance. --top uses the label.

    \b
      nearwise cluster data.csv --clusters 1:30 --plot elbow.png
      nearwise cluster data.csv --link 1 -o groups.csv
    """
    return nearwise.cluster(**given)


@_command(StudyOptions)
@_data
def study(**given: object) -> Result:
    """Describe, rank, cluster and compare, as one HTML report.

    The report is one file that needs no network. It shows a few rows of the data. Without --link, it looks
    for a distance that gives natural groups.
    """
    return nearwise.study(**given)


@_command(ExplainOptions)
@_source
@_input
def explain(**given: object) -> Result:
    """Show the columns and the training rows behind an answer.

    SOURCE is labelled data or a saved model. The answer is the one that predict gives.
    """
    return nearwise.explain(**given)


@_command(NeighboursOptions)
@click.argument("data")
@click.argument("input", required=False)
def neighbours(data: str, input: str | None, output: str | None, **given: object) -> Result | None:
    """List each row's nearest rows; needs no label.

    DATA is searched for each row of INPUT or, without INPUT, for each of its own rows, which finds
    near-duplicates. DATA may be a saved model, whose own distance is then used. Without -o, the pairs go to
    standard output. `neighbors` is the same command.
    """
    return _writing_rows(partial(nearwise.neighbours, data, input, **given), output)


@_command(AuditOptions)
@_data
def audit(**given: object) -> Result:
    """Find wrong labels, duplicates, outliers and leaks.

    Where DATA has labels, each row is answered by a model that has not seen it; several files are pooled.
    --plot shows the likeliest suspects beside their neighbours.
    """
    return nearwise.audit(**given)


@_command(ReadCommandOptions)
@click.argument("images", metavar="IMAGE...", nargs=-1, required=True)
def read(images: tuple[str, ...], **given: object) -> None:
    """Read the numbers in photos or scans.

    Each IMAGE is a picture or a folder of them. The options for columns and files describe the data given to
    --from.
    """
    result = nearwise.read(*images, **given)
    from nearwise.photos.reading import SURE  # needs the extra, which the call above has checked

    for reading in result.images if len(result.images) == 1 else ():
        if reading.rotation and given["rotate"] in (None, "auto"):
            progress.note(f"Turned the picture {reading.rotation} degrees clockwise. --rotate 0 prevents it.")
        doubts = [one for one in reading.numbers if one.confidence < SURE and "?" not in one.text]
        if doubts:
            doubt = f"{len(doubts)} of the {len(reading.numbers)} numbers read are doubtful"
            if len(reading.numbers) == 1:
                doubt = f"The confidence is only {percent(reading.confidence, 0)}"
            progress.warn(f"{doubt}. --plot FILE shows what was seen.")
    show(result)
    if any(reading.error for reading in result.images):
        raise Exit(2)


@_command(ServeOptions)
@click.argument("source", required=False)
def serve(source: str | None, **given: object) -> None:
    """Serve a model over HTTP, with a page to draw or upload on.

    It answers GET /health, POST /predict, /explain and /read, and shows the page at /. SOURCE is labelled
    data or a saved model. Without it, the embedded digits are served.
    """
    require_extra("serve", "fastapi", "fastapi_offline", "python_multipart", "uvicorn")
    from nearwise.server import running

    running.serve(source, ServeOptions.parse(given), show)
