from typing import Any

import click

from nearwise.cli import options
from nearwise.options.keywords import MODELS
from nearwise.report.document import Result


@options.command("study")
@click.argument("data", nargs=-1, required=True)
@options.output("The report to write, such as report.html.", required=True)
@options.option("--test", "FILE", "Labelled rows to report on. No choice looks at them.")
@options.option("--models", "A,B", f"Among {', '.join(MODELS)}. Default: all that suit the data.")
@options.option("--k", "1,3,5|1:15:2", "The numbers of neighbours to try.")
@options.option("--top", "4,6,all", "The subsets of best-ranked columns to try.")
@options.option("--clusters", "1:30", "The values of k for k-means.")
@options.option("--link", "R", "Join rows within this distance into groups. Default: look for natural ones.")
@options.method
@options.distance
@options.score
@options.validation
@options.plot
@options.data
@options.seed
@options.common
def command(data: tuple[str, ...], **given: Any) -> Result:
    """Describe, rank, cluster and compare, as one HTML report.

    The report is one file that needs no network. It shows a few rows of the data.
    """
    from nearwise.commands.study.run import study

    return study(list(data), **given)
