"""`rank`: which columns tell the classes apart."""

from nearwise.commands.charted import examine
from nearwise.commands.rank.options import RankOptions
from nearwise.commands.rank.result import Ranked


@RankOptions.documents
def rank(data: object, labels: object = None, **keywords: object) -> Ranked:
    """Test each column of `data` against the label."""
    options = RankOptions.parse({"labels": labels, **keywords})
    return examine(data, options, lambda dataset: Ranked.of(dataset.examples, options.method))
