"""`nearwise fit`."""

from typing import Any

import click

from nearwise import progress
from nearwise.cli import options
from nearwise.report.document import Result


@options.command("fit", short_help="Save a model.")
@click.argument("data", nargs=-1, required=True)
@options.output("The model file to write, by custom with the extension .nw.", required=True)
@options.model
@options.decision
@options.groups
@options.data
@options.seed
@options.common
def command(data: tuple[str, ...], output: str, **given: Any) -> Result:
    """Learn from labelled DATA, and save the model for `predict`, `explain`, `read` and `serve`.

    Several files are pooled. A knn or shape model holds its training rows, so share it as you would them.
    """
    from nearwise.commands.fit import fit

    fitted = fit(list(data), output=output, **given)
    progress.note(f"Saved {output}.")
    return fitted
