"""The label as a few named kinds, for the steps that count rows of each: classes, or bands of a number."""

from dataclasses import dataclass

import numpy as np

from nearwise.commands.rank.ranking import bins_of
from nearwise.kernels.arrays import Int32s
from nearwise.tables.dataset import Dataset
from nearwise.tables.features import Examples
from nearwise.wording import figure

BANDS = 4  # quarters, which a chart's colours still tell apart


@dataclass(frozen=True, eq=False)
class Kinds:
    labels: Int32s | None
    """Each row's position among the `names`; None where there is no label."""
    names: tuple[str, ...]
    noun: str = "class"
    plural: str = "classes"

    @staticmethod
    def of(rows: Dataset | Examples) -> "Kinds":
        """The classes or, for a number, bands that are named by their least and greatest label."""
        if rows.labels is None or rows.classes:
            return Kinds(rows.labels, rows.classes)
        bands = np.subtract(bins_of(rows.labels, BANDS), 1, dtype=np.int32)
        members = (rows.labels[bands == band] for band in range(bands.max() + 1))
        names = (" to ".join(dict.fromkeys(map(figure, (each.min(), each.max())))) for each in members)
        return Kinds(bands, tuple(names), "band", "bands")

    @property
    def banded(self) -> bool:
        return self.noun == "band"

    def key(self, name: str) -> str:
        """A kind's entry in a chart's legend."""
        return name if self.banded else f"class {name}"

    def remarks(self) -> list[str]:
        if not self.banded:
            return []
        return [f"For purity, the label is cut into bands of about equal counts: {'; '.join(self.names)}."]
