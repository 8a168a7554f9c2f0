"""What `neighbours` returns."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from nearwise.commands.rows import TableResult
from nearwise.models.registry import MODELS
from nearwise.report.blocks import Block
from nearwise.wording import counted


@dataclass(frozen=True, eq=False, repr=False)
class Nearest(TableResult):
    """Each query's nearest rows. `frame` has a row for each pair: query, rank, neighbour and distance."""

    rows: int
    """How many rows were searched."""
    queries: int
    pairs: int
    metric: str
    k: int | None
    radius: float | None

    def blocks(self) -> Iterator[Block]:
        within = "" if self.radius is None else f" within {self.radius:g}"
        distance = f"the {self.metric} model's own" if self.metric in MODELS else self.metric
        yield (
            f"Found {counted(self.pairs, 'neighbour')}{within} for {counted(self.queries, 'row')}, "
            f"among {self.rows:,}, by {distance} distance."
        )
        yield from self._first_rows(left=0)

    def to_dict(self) -> dict[str, Any]:
        names = ("rows", "queries", "pairs", "metric", "k", "radius")
        document = {name: getattr(self, name) for name in names}
        return document | {"neighbours": self.frame.to_dicts()} if self._batches else document
