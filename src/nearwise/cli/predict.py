"""`nearwise predict`."""

import sys
from typing import Any

import click

from nearwise.cli import options
from nearwise.cli.terminal import Terminal, show, wants_json
from nearwise.errors import InputError
from nearwise.report.document import Result


@options.command("predict", short_help="Label new rows from labelled data or a saved model.")
@click.argument("source")
@click.argument("input")
@options.output("Write the answers here: .csv, .tsv, .csv.gz, .parquet or .xlsx. Default: standard output.")
@options.switch("--votes", "Add each row's tally of neighbours, as in 2:7 0:2 6:1.")
@options.switch("--proba", "Add each class's probability.")
@options.switch("--scores", "Add the raw values that --cutoff and --band apply to.")
@options.option("--keep", "A,B", "Copy these columns of INPUT to the output.")
@options.model
@options.decision
@options.groups
@options.data
@options.option("--scheduler", "ADDRESS|local", "Label on a Dask cluster.")
@options.option("--shards", "N", "Split the model's rows among the workers. Default: as their memory needs.")
@options.seed
@options.common
def command(source: str, input: str, output: str | None, **given: Any) -> Result | None:
    """Label the rows of INPUT. SOURCE is labelled data or a saved model.

    Where INPUT has labels too, the answers are scored against them. Either may be - for standard input.
    """
    from nearwise.commands.predict.run import predict

    if wants_json() or output not in (None, "-"):
        return predict(source, input, output=None if output == "-" else output, **given)
    if sys.__stdout__ is None:
        raise InputError("Standard output is closed, so the answers would be lost. Give -o FILE.")
    terminal: Terminal = click.get_current_context().obj
    prediction = predict(source, input, output=terminal.print_rows, **given)
    if not terminal.quiet:
        show(prediction, err=True)
    return None
