from typing import Any

import click

from nearwise.cli import options
from nearwise.options.keywords import METRICS
from nearwise.report.document import Result


@options.command("cluster")
@click.argument("data", nargs=-1, required=True)
@options.option("--clusters", "K|1:30", "Values of k for k-means: 5, 2,3,5 or a range. Default: 1:30.")
@options.option("--link", "R", "In place of k-means, join rows within this distance of each other.")
@options.output("Write the table with a group column added. Needs one value of k, or --link.")
@options.option("--top", "4,6,all", "Run k-means on the best-ranked columns. This uses the label.")
@options.method
@options.switch("--scale", "Give each column of numbers the same spread.")
@options.option("--metric", "NAME", f"For --link: auto (default), {', '.join(METRICS)}.")
@options.plot
@options.data
@options.seed
@options.common
def command(data: tuple[str, ...], **given: Any) -> Result:
    """Find groups in the rows; needs no label.

    For --link on a table, the columns' differences are summed, and one differing category counts 1.

    \b
      nearwise cluster data.csv --clusters 1:30 --plot elbow.png
      nearwise cluster data.csv --link 1 -o groups.csv
    """
    from nearwise.commands.cluster.run import cluster

    return cluster(list(data), **given)
