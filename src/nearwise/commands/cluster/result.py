"""The results of `cluster`: by k-means, and by linking."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwise import progress
from nearwise.commands.charted import Charted
from nearwise.commands.cluster.charts import curve_panels, group_panels, level_panel
from nearwise.commands.cluster.curve import Curve, Step, kmeans_curve
from nearwise.commands.cluster.groups import Groups
from nearwise.commands.cluster.link import Level, Linker
from nearwise.commands.rank.kinds import Kinds
from nearwise.commands.rank.ranking import Ranking, subset_name
from nearwise.errors import InputError
from nearwise.options.shared import Top
from nearwise.report.blocks import Block, TableBlock
from nearwise.report.canvas import Panel
from nearwise.tables.dataset import Dataset
from nearwise.wording import counted, figure, listed, percent

_LEGEND = (
    "The SSE is the spread left inside the clusters, and Share compares it with that of one cluster. "
    "The silhouette nears 1 for clusters that stand well apart."
)


def group_table(groups: Groups, kinds: Kinds) -> TableBlock:
    rows: list[dict[str, object]] = [
        {"Group": number, "Rows": f"{size:,}"} for number, size in enumerate(groups.sizes, 1)
    ]
    if groups.commonest is not None and groups.agreeing is not None:
        for row, label, share in zip(rows, groups.commonest, groups.agreeing / groups.sizes, strict=True):
            row |= {f"Commonest {kinds.noun}": kinds.names[label], "Its share": percent(share, 1)}
    return TableBlock.of(rows, left=0).abridged(30)


@dataclass(frozen=True, eq=False, repr=False)
class Clustered(Charted):
    dataset: Dataset
    kinds: Kinds
    curves: dict[Top, Curve]
    """The curve of each subset of columns, the widest last."""
    columns: dict[Top, list[str]]
    """The columns of each subset but "all", best first."""
    asked: int
    """The largest k asked for."""

    @staticmethod
    def of(
        dataset: Dataset,
        ks: Sequence[int],
        tops: Sequence[Top],
        ranking: Ranking | None,
        *,
        scale: bool,
        seed: int,
    ) -> "Clustered":
        """Run k-means on each subset of columns. Any subset but "all" needs the `ranking`."""
        curves: dict[Top, Curve] = {}
        columns: dict[Top, list[str]] = {}
        kinds = Kinds.of(dataset)
        for top in sorted(tops, key=lambda top: np.inf if top == "all" else top):
            features = dataset.features
            if top != "all" and ranking is not None:
                columns[top] = [features.columns[column].name for column in ranking.order[:top]]
                features = features.select(ranking.top(top))
            curves[top] = kmeans_curve(features, kinds.labels, ks, scale=scale, seed=seed)
        return Clustered(dataset, kinds, curves, columns, max(ks))

    @property
    def curve(self) -> Curve:
        """The curve of the widest subset of columns."""
        return next(reversed(self.curves.values()))

    @property
    def elbow(self) -> int | None:
        return self.curve.elbow

    @property
    def _single(self) -> bool:
        return len(self.curves) == len(self.curve.steps) == 1

    @property
    def group(self) -> NDArray[np.int32]:
        """Each row's cluster, from 1 for the largest, where one value of k was asked for."""
        if not self._single:
            clusters, top = progress.option("clusters"), progress.option("top")
            raise InputError(f"Rows have one group each only for one value of {clusters} and of {top}.")
        return self.curve.steps[0].groups.of_row + 1

    def table(self, ks: Sequence[int] | None = None) -> TableBlock:
        several = len(self.curves) > 1
        rows = [
            {
                "Columns": subset_name(top) if several else None,
                "k": step.k,
                "SSE": figure(step.sse),
                "Share": percent(curve.share(step), 1),
                "Silhouette": None if step.silhouette is None else f"{step.silhouette:.3f}",
                "Purity": percent(step.groups.purity, 1),
            }
            for top, curve in self.curves.items()
            for step in curve.steps
            if ks is None or step.k in ks
        ]
        return TableBlock.of(rows, left=1 if several else 0)

    def verdict(self) -> str:
        steps = self.curve.steps
        if self.elbow:
            return f"The SSE curve has an elbow at k = {self.elbow}: further clusters gain much less."
        if len(steps) < 3:
            return "Finding an elbow takes three or more values of k."
        rated = [(step.silhouette, step.k) for step in steps if step.silhouette is not None]
        silhouette, k = max(rated, default=(0, 0))
        first, last = steps[0].k, steps[-1].k
        text = f"There is no elbow from k = {first} to {last}: k-means suggests no number of clusters."
        if silhouette >= 0.5:  # Kaufman and Rousseeuw's bar for a reasonable structure
            text += f" The silhouette is best at k = {k} ({silhouette:.2f})."
        return text

    def remarks(self) -> Iterator[str]:
        yield from self.kinds.remarks()
        for top, names in self.columns.items():
            yield f"The top {top}, chosen with the label: {listed(names, 10)}."
        if len(self.curves) > 1:
            yield "SSEs on different columns cannot be compared; their shares of each total can."
        for top, curve in self.curves.items():
            where = "" if top == "all" else f" in the {subset_name(top)}"
            if curve.distinct < self.asked:
                rows = counted(curve.distinct, "distinct row")
                yield f"With only {rows}{where}, the curve ends at k = {curve.distinct}."
            if curve is not self.curve and curve.elbow:
                yield f"There is an elbow at k = {curve.elbow}{where}."

    def blocks(self) -> Iterator[Block]:
        yield self.table()
        purity = f" Purity is the share of rows that are of their cluster's commonest {self.kinds.noun}."
        yield _LEGEND if self.kinds.labels is None else _LEGEND + purity
        if self._single:
            yield group_table(self.curve.steps[0].groups, self.kinds)
        yield from self.remarks()
        if not self._single:
            yield self.verdict()

    def panels(self) -> list[Panel]:
        if self._single:
            return group_panels(self.curve.steps[0].groups, self.dataset.features, self.kinds)
        return curve_panels({subset_name(top): curve for top, curve in self.curves.items()}, self.kinds)

    def to_dict(self) -> dict[str, Any]:
        def point(top: Top, step: Step) -> dict[str, Any]:
            measures = {"share": self.curves[top].share(step), "silhouette": step.silhouette}
            return {"k": step.k, "sse": step.sse, **measures, "purity": step.groups.purity, "top": top}

        return {
            "rows": len(self.dataset),
            "curve": [point(top, step) for top, curve in self.curves.items() for step in curve.steps],
            "elbow": self.elbow,
            "subsets": [
                {
                    "top": top,
                    "columns": self.columns.get(top),
                    "distinct": curve.distinct,
                    "elbow": curve.elbow,
                }
                for top, curve in self.curves.items()
            ],
            "sizes": self.curve.steps[0].groups.sizes if self._single else None,
        }


@dataclass(frozen=True, eq=False, repr=False)
class Linked(Charted):
    dataset: Dataset
    kinds: Kinds
    distance: str
    """The distance between rows, in words."""
    level: Level
    levels: list[Level]
    """The groups at nearby radii, with `level` among them."""

    @staticmethod
    def of(dataset: Dataset, linker: Linker, radius: float) -> "Linked":
        kinds = Kinds.of(dataset)
        levels = linker.levels(linker.around(radius), kinds.labels)
        (asked,) = (level for level in levels if level.radius == radius)
        return Linked(dataset, kinds, linker.in_words, asked, levels)

    @property
    def groups(self) -> int:
        return len(self.level.groups)

    @property
    def group(self) -> NDArray[np.int32]:
        """Each row's group, from 1 for the largest."""
        return self.level.groups.of_row + 1

    def summary(self) -> str:
        groups = self.level.groups
        shown = groups.sizes[: groups.sizeable] if groups.natural else groups.sizes
        sizes = " to ".join(dict.fromkeys(f"{size:,}" for size in shown[[-1, 0]]))
        text = f"Linking rows within {self.level.radius:g} of each other gives {counted(len(shown), 'group')}"
        text += f" of {sizes} {'row' if sizes == '1' else 'rows'}"
        strays = len(self.dataset) - int(shown.sum())
        text += f", and {counted(strays, 'stray row')}." if strays else "."
        if groups.purity is None:
            return text
        if groups.purity == 1:
            return f"{text} No group mixes {self.kinds.plural}."
        return f"{text} {percent(groups.purity, 1)} of rows are of their group's commonest {self.kinds.noun}."

    def table(self) -> TableBlock:
        rows = [
            {
                "R": f"{level.radius:g}",
                "Groups": f"{len(level.groups):,}",
                "Largest": f"{level.groups.sizes[0]:,}",
                "Lone rows": f"{level.groups.alone:,}",
                "Purity": percent(level.groups.purity, 1),
            }
            for level in self.levels
        ]
        return TableBlock.of(rows, left=0)

    def blocks(self) -> Iterator[Block]:
        yield self.summary()
        yield f"The distance is {self.distance}."
        yield from self.kinds.remarks()
        yield group_table(self.level.groups, self.kinds)
        yield self.table().titled("The groups at other linking distances, R")

    def panels(self) -> list[Panel]:
        groups = group_panels(self.level.groups, self.dataset.features, self.kinds)
        return [level_panel(self.levels, self.level), *groups]

    def to_dict(self) -> dict[str, Any]:
        def point(level: Level) -> dict[str, Any]:
            groups = level.groups
            return {
                "link": level.radius,
                "groups": len(groups),
                "largest": groups.sizes[0],
                "purity": groups.purity,
            }

        return {
            "rows": len(self.dataset),
            **point(self.level),
            "sizes": self.level.groups.sizes,
            "levels": list(map(point, self.levels)),
        }
