"""`rank`: which columns tell the classes apart."""

from typing import Any, Unpack

from nearwise.commands.charted import examine
from nearwise.commands.rank.ranking import Method
from nearwise.commands.rank.result import Ranked
from nearwise.files import PathLike
from nearwise.options.keywords import DataKeywords, Options


class RankKeywords(DataKeywords, total=False):
    method: Method


def rank(
    data: Any, labels: Any = None, /, *, plot: PathLike | None = None, **keywords: Unpack[RankKeywords]
) -> Ranked:
    """Test each column against the label. The keywords are the options of `nearwise rank`."""
    given = Options({"labels": labels, **keywords}, RankKeywords)
    method = given.get("method", "chi2")
    return examine(data, given, plot, lambda dataset: Ranked.of(dataset.examples, method))
