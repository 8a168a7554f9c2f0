"""`nearwise compare`."""

from typing import Any

import click

from nearwise.cli import options
from nearwise.options.keywords import MODELS
from nearwise.report.document import Result


@options.command("compare", short_help="Cross-validate models, values of k and column subsets.")
@click.argument("data", nargs=-1, required=True)
@options.option("--test", "FILE", "Also score each model on this labelled file. It never affects the choice.")
@click.option("--models", "--model", metavar="A,B", help=f"Of {', '.join(MODELS)}. Default: all that suit.")
@options.option("--k", "1,3,5|1:15:2", "The numbers of neighbours: a list, or an inclusive range.")
@options.option("--top", "4,6,all", "Use only the best-ranked columns, ranked anew in each split.")
@options.method
@options.score
@options.validation
@options.distance
@options.decision
@options.plot
@options.data
@options.seed
@options.common
def command(data: tuple[str, ...], **given: Any) -> Result:
    """Cross-validate models on labelled DATA, all on the same splits, and say which to use.

    Several files are pooled.
    """
    from nearwise.commands.compare.run import compare

    return compare(list(data), **given)
