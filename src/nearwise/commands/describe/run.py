"""`describe`: classes, columns, gaps and duplicates."""

from typing import Any, Unpack

from nearwise.commands.charted import examine
from nearwise.commands.describe.result import Description
from nearwise.files import PathLike
from nearwise.options.keywords import DataKeywords, Options


def describe(
    data: Any, labels: Any = None, /, *, plot: PathLike | None = None, **keywords: Unpack[DataKeywords]
) -> Description:
    """Summarise a data set, with or without a label. The keywords are the options of `nearwise describe`."""
    return examine(
        data, Options({"labels": labels, **keywords}, DataKeywords), plot, Description.of, need_label=False
    )
