from typing import Any

import click

from nearwise.cli import options
from nearwise.report.document import Result


@options.command("explain")
@click.argument("source")
@click.argument("input")
@click.option("--row", metavar="N", required=True, help="The row of INPUT, from 1, not counting the header.")
@click.option(
    "-o", "--output", "--plot", "plot", metavar="FILE", help="Draw the neighbours: .png, .svg or .pdf."
)
@options.model
@options.decision
@options.groups
@options.data
@options.seed
@options.common
def command(source: str, input: str, **given: Any) -> Result:
    """Show the neighbours behind one answer.

    SOURCE is labelled data or a saved knn or shape model. The answer is the one that predict gives.
    """
    from nearwise.commands.explain.run import explain

    return explain(source, input, **given)
