"""Options that several commands share. Values stay as typed, or None: `api.options` checks them."""

import os
import sys
from collections.abc import Callable
from functools import reduce, wraps
from typing import Any

import click

from nearwise import progress
from nearwise.cli.terminal import Terminal, show
from nearwise.options.keywords import METRICS, MODELS, whole
from nearwise.report.document import Result

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


_SECTIONS = {
    "The model": "model models k metric scale weights class_weight score",
    "Cutting and setting aside": "cutoff band max_error",
    "Validation": "folds splits holdout groups time",
    "Columns": "label labels id classes columns drop categorical encode",
    "Where a file is ambiguous": "header delimiter decimal encoding sheet image_size",
    "Running": "scheduler shards seed threads quiet as_json help",
}


class _Command(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        """The command's own options come first, then the shared ones under their headings."""
        titles = {name: title for title, names in _SECTIONS.items() for name in names.split()}
        sections: dict[str, list[tuple[str, str]]] = {title: [] for title in ("Options", *_SECTIONS)}
        for parameter in self.get_params(ctx):
            if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
                sections[titles.get(parameter.name or "", "Options")].append(record)
        for title, records in sections.items():
            if records:
                with formatter.section(title):
                    formatter.write_dl(records)


def command(name: str, short_help: str | None = None) -> Callable[[Callable[..., Any]], click.Command]:
    return click.command(name, cls=_Command, short_help=short_help)


def together(*decorators: Decorator) -> Decorator:
    return lambda function: reduce(lambda inner, decorator: decorator(inner), reversed(decorators), function)


def option(name: str, value: str, help: str) -> Decorator:
    return click.option(name, metavar=value, help=help)


def switch(name: str, help: str) -> Decorator:
    return click.option(name, is_flag=True, default=None, help=help)


def output(help: str, *, required: bool = False) -> Decorator:
    return click.option("-o", "--output", metavar="FILE", required=required, help=help)


data = together(
    option("--label", "NAME|N", "The label column, by name or position from 1."),
    option("--labels", "FILE", "The labels of a training array that holds none."),
    option("--id", "COLUMN", "The column that names the rows."),
    option("--classes", "A,B", "Keep only rows of these classes, in every file."),
    option("--columns", "A,B", "Use only these columns."),
    option("--drop", "A,B", "Leave these columns out."),
    option("--categorical", "A,B", "Treat these columns' numbers as categories."),
    option("--encode", "auto|alphabet", "alphabet turns one-letter codes into 1..26, other marks into 0."),
    switch("--header/--no-header", "Whether the first row names the columns."),
    option("--delimiter", "CHAR", "What separates the fields."),
    option("--decimal", ".|,", "The decimal mark."),
    option("--encoding", "NAME", "The text encoding, such as cp1252."),
    option("--sheet", "NAME|N", "The sheet of a workbook."),
    option("--image-size", "HxW|none", "The rows are pictures of this size, or not pictures."),
)
distance = together(
    option("--metric", "NAME", f"For knn: auto (default), {', '.join(METRICS)}."),
    switch("--scale", "For knn: give each column of numbers the same spread."),
    option("--weights", "uniform|distance", "For knn: whether nearer neighbours count for more."),
    option("--class-weight", "balanced", "Let rare classes count as much as common ones."),
)
score = option("--score", "error|balanced|auc", "What to choose by. Default: error.")
model = together(
    option("--model", "NAME", f"auto (default), {', '.join(MODELS)}."),
    option("--k", "N|auto", "The number of neighbours. Giving it or --metric means knn."),
    distance,
    score,
)
decision = together(
    option("--cutoff", "X", "On two classes, where to cut: the second's probability, or linear's score."),
    option("--band", "LOW:HIGH", "On two classes, set aside the rows that score between these."),
    click.option(
        "--max-error",
        metavar="[CLASS=]RATE",
        multiple=True,
        callback=lambda _context, _option, rates: ",".join(rates) or None,
        help="Set doubtful rows aside, so that the answers are wrong at most this often. May be repeated.",
    ),
)
groups = together(
    option("--groups", "COLUMN", "Validate by holding out whole groups."),
    option("--time", "COLUMN", "Validate by letting the past predict the future."),
)
validation = together(
    option("--folds", "N|loo", "Stratified folds, or leave-one-out. Default: 5."),
    option("--splits", "N", "Random splits in place of folds."),
    option("--holdout", "SHARE", "The share that each random split holds out. Default: 0.2."),
    groups,
)
method = option(
    "--method", "chi2|counts", "Rank by the test of independence (default), or take values as counts."
)
plot = option("--plot", "FILE", "Draw a chart: .png, .svg or .pdf.")
seed = option("--seed", "N", "For every random choice. Default: 0.")


def common(function: Callable[..., Result | None]) -> Callable[..., None]:
    """Add --threads (passed on), --quiet and --json; listen while the command runs; show what it returns."""

    @option("--threads", "N", "Use at most this many threads.")
    @click.option("-q", "--quiet", is_flag=True, help="Print only results, warnings and errors.")
    @click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
    @wraps(function)
    def run(quiet: bool, as_json: bool, **options: Any) -> None:
        if options["threads"] is not None and "polars" not in sys.modules:
            # These libraries size their pools once, on being imported.
            count = str(min(whole("threads", options["threads"]), os.cpu_count() or 1))
            os.environ.update(POLARS_MAX_THREADS=count, OMP_NUM_THREADS=count, OPENBLAS_NUM_THREADS=count)
        terminal = click.get_current_context().obj = Terminal(quiet)
        with progress.listening(terminal):
            result = function(**options)
        if result is not None:
            show(result)

    return run
