from typing import Any

import click

from nearwise.cli import options
from nearwise.report.document import Result


@options.command("describe")
@click.argument("data", nargs=-1, required=True)
@options.plot
@options.data
@options.seed
@options.common
def command(data: tuple[str, ...], **given: Any) -> Result:
    """Show classes, columns, gaps, duplicates and sample pictures.

    It also finds identical rows with different labels, and a column that gives the label away.
    """
    from nearwise.commands.describe.run import describe

    return describe(list(data), **given)
