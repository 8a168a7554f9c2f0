"""The columns as `rank` ordered them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from nearwise import progress
from nearwise.commands.charted import Charted
from nearwise.commands.rank.charts import ranking_panels
from nearwise.commands.rank.ranking import LEVEL, Ranking, rank_columns
from nearwise.errors import InputError
from nearwise.options.shared import Method
from nearwise.report.blocks import Block, TableBlock
from nearwise.report.canvas import Panel
from nearwise.tables.features import Examples
from nearwise.wording import counted


@dataclass(frozen=True, eq=False, repr=False)
class Ranked(Charted):
    examples: Examples
    ranking: Ranking

    @staticmethod
    def of(examples: Examples, method: Method) -> "Ranked":
        if not np.ptp(examples.labels):
            label, noun = progress.option("label"), "class" if examples.classes else "label"
            raise InputError(
                f"All rows have the same {noun}, so there is nothing to tell apart. Check {label}."
            )
        return Ranked(examples, rank_columns(examples, method))

    @cached_property
    def names(self) -> list[str]:
        """The columns' names, in the table's order like the ranking's arrays."""
        return [column.name for column in self.examples.features.columns]

    @property
    def best(self) -> list[str]:
        """The columns' names, best first."""
        return [self.names[column] for column in self.ranking.order]

    def table(self) -> TableBlock:
        found = self.ranking
        rows = [
            {
                "Column": self.names[column],
                "Chi-square": f"{found.chi2[column]:.1f}",
                "df": f"{found.freedom[column]:.0f}",
                "p": f"{found.p[column]:.2g}" if found.p[column] >= 1e-300 else "<1e-300",
                "Cramér's V": f"{found.cramers_v[column]:.3f}",
                "Strength": None if found.method == "counts" else f"{found.strength[column]:.3f}",
            }
            for column in found.order
        ]
        return TableBlock.of(rows).abridged(20 if self.examples.features.image else 100)

    def remarks(self) -> Iterator[str]:
        if self.ranking.method == "counts":
            yield (
                "Values were taken as counts. If they are codes, this order depends on how they were coded; "
                f"{progress.option('method', 'chi2')} does not."
            )
        else:
            noun = "class" if self.examples.classes else "label"
            yield (
                f"The order is by strength, from 0 for chance to 1 for a column that settles the {noun}. "
                "It is Cramér's V, less what chance gives a column of so many values. "
                "Numbers are cut into bins, and each column is judged alone."
            )
        if idle := int((self.ranking.strength == 0).sum()):
            some = counted(idle, "pixel" if self.examples.features.image else "column")
            yield f"No link to the label shows in {some} (p is above {LEVEL})."

    def blocks(self) -> Iterator[Block]:
        yield self.table()
        yield from self.remarks()

    def panels(self) -> list[Panel]:
        return ranking_panels(self.ranking, self.examples)

    def to_dict(self) -> dict[str, Any]:
        measures = ("chi2", "freedom", "p", "cramers_v", "strength")
        columns = [
            {"name": self.names[column], **{key: getattr(self.ranking, key)[column] for key in measures}}
            for column in self.ranking.order
        ]
        return {"method": self.ranking.method, "columns": columns}
