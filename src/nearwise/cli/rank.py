from typing import Any

import click

from nearwise.cli import options
from nearwise.report.document import Result


@options.command("rank")
@click.argument("data", nargs=-1, required=True)
@options.method
@options.plot
@options.data
@options.seed
@options.common
def command(data: tuple[str, ...], **given: Any) -> Result:
    """Show which columns tell the classes apart.

    Each column is tested against the label by chi-square. For pictures, --plot draws a heat map.
    """
    from nearwise.commands.rank.run import rank

    return rank(list(data), **given)
