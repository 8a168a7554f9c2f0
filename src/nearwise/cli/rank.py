from typing import Any

import click

from nearwise.api.display import Result
from nearwise.cli import options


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
    from nearwise.api.rank import rank

    return rank(list(data), **given)
