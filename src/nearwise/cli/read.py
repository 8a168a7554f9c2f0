"""`nearwise read`."""

import os
from typing import Any

import click
from click.exceptions import Exit

from nearwise import progress
from nearwise.cli import options
from nearwise.cli.terminal import show
from nearwise.options.keywords import whole
from nearwise.wording import percent

DOUBTFUL = 0.5


@click.command("read", short_help="Read the digits in photos or scans.")
@click.argument("images", metavar="IMAGE...", nargs=-1, required=True)
@click.option(
    "--from",
    "source",
    metavar="SOURCE",
    help="Also learn from labelled digits, a saved model, or a folder of your own handwriting.",
)
@options.option("--length", "N", "Read only numbers of this many digits.")
@options.option("--allowed", "FILE", "Read only the codes in this file, one a line.")
@options.option("--crop", "LEFT,TOP,WIDTH,HEIGHT", "Read only this part, in pixels.")
@options.option("--rotate", "DEGREES|auto", "Turn clockwise first. Default: auto, by quarter turns.")
@options.option("--min-confidence", "SHARE", "Print ? for a digit less sure than this, from 0 to 1.")
@options.plot
@options.data
@options.common
def command(images: tuple[str, ...], **given: Any) -> None:
    """Print the handwritten digits in each IMAGE, which is a picture or a folder of them.

    The options from --label on describe the data given to --from.
    """
    if given["threads"] is not None:
        os.environ["OPENCV_FOR_THREADS_NUM"] = str(whole("threads", given["threads"]))
    from nearwise.commands.read.run import read

    result = read(*images, **given)
    for reading in result.images if len(result.images) == 1 else ():
        if reading.rotation and given["rotate"] in (None, "auto"):
            progress.note(f"Turned the picture {reading.rotation} degrees clockwise. --rotate 0 prevents it.")
        if reading.text and reading.confidence < DOUBTFUL and "?" not in reading.text:
            progress.warn(
                f"The confidence is only {percent(reading.confidence, 0)}. --plot FILE shows what was seen."
            )
    show(result)
    if any(reading.error for reading in result.images):
        raise Exit(2)
