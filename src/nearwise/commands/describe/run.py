"""`describe`: classes, columns, gaps and duplicates."""

from nearwise.commands.charted import examine
from nearwise.commands.describe.options import DescribeOptions
from nearwise.commands.describe.result import Description


@DescribeOptions.documents
def describe(data: object, labels: object = None, **keywords: object) -> Description:
    """Summarise `data`, with or without a label."""
    return examine(
        data, DescribeOptions.parse({"labels": labels, **keywords}), Description.of, need_label=False
    )
