"""What `describe` found in a data set."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from nearwise import progress
from nearwise.commands.charted import Charted
from nearwise.commands.describe.charts import count_bars, gap_bars, histogram, picture_panels
from nearwise.commands.describe.giveaways import giveaway_columns
from nearwise.commands.describe.profile import Duplicates, Profile, count_gaps, find_duplicates, profile
from nearwise.commands.rank.kinds import Kinds
from nearwise.options.parsers import joined
from nearwise.report.blocks import Block, TableBlock
from nearwise.report.canvas import Panel
from nearwise.report.names import short_names
from nearwise.tables.dataset import Dataset
from nearwise.tables.display import display
from nearwise.tables.features import Column
from nearwise.tables.infer.column_types import FREE_TEXT
from nearwise.wording import counted, figure, listed, percent, rough

_QUANTILES = ("min", "lower_quartile", "median", "upper_quartile", "max")


@dataclass(frozen=True, eq=False, repr=False)
class Description(Charted):
    dataset: Dataset
    classes: dict[str, int]
    numbers: dict[str, float]
    """The quartiles, mean and deviation of a label that is a number. `classes` is then empty."""
    profiles: dict[str, Profile]
    """The values of each column in use, except pixels."""
    left_out_gaps: dict[str, int]
    """The gaps in each column that is left out."""
    repeats: Duplicates
    giveaways: dict[str, float]
    """Each column that gives the label away, with the accuracy or the MAE that it has alone."""

    @classmethod
    def of(cls, dataset: Dataset) -> Self:
        features, labels = dataset.features, dataset.labels
        columns = () if features.image else features.columns
        counts, numbers = [], {}
        if labels is not None and dataset.classes:
            counts = np.bincount(labels, minlength=len(dataset.classes)).tolist()
        elif labels is not None:
            numbers = dict(zip(_QUANTILES, np.quantile(labels, np.linspace(0, 1, 5)).tolist(), strict=True))
            numbers |= {"mean": float(labels.mean()), "sd": float(labels.std())}
        left_out = [spec.name for spec in dataset.recipe.specs if spec.kind == "ignored"]
        return cls(
            dataset,
            dict(zip(dataset.classes, counts, strict=True)),
            numbers,
            {column.name: profile(features.values[:, place], column) for place, column in enumerate(columns)},
            {name: count_gaps(dataset.table, name) for name in left_out if name in dataset.table.names},
            find_duplicates(features, labels),
            {} if labels is None else giveaway_columns(dataset.examples),
        )

    @property
    def rows(self) -> int:
        return len(self.dataset)

    @property
    def gaps(self) -> dict[str, int]:
        return {name: found.gaps for name, found in self.profiles.items() if found.gaps}

    def summary(self) -> str:
        features, label = self.dataset.features, self.dataset.recipe.label
        if features.image:
            size = "{} x {}".format(*features.image)
            values = f"{figure(np.nanmin(features.values))} to {figure(np.nanmax(features.values))}"
            content = f"{counted(self.rows, 'picture')} of {size} pixels, with values from {values}"
        else:
            categories = int(features.categorical.sum())
            kinds = {"numbers": len(features.columns) - categories, "categories": categories}
            held = " and ".join(f"{count:,} of {kind}" for kind, count in kinds.items() if count)
            held = held if all(kinds.values()) else f"all {'categories' if categories else 'numbers'}"
            content = (
                f"{counted(self.rows, 'row')} and {counted(len(features.columns), 'column')} in use, {held}"
            )
        if self.dataset.labels is None:
            return f"{content}. There is no label; {progress.option('label')} names one."
        named = f'The label, "{label}",' if label and not features.image else "The label"
        if self.numbers:
            spread = (
                "from {min} to {max}, with a median of {median} and a mean of {mean}. "
                "The middle half of the rows lie from {lower_quartile} to {upper_quartile}"
            ).format_map({name: figure(value) for name, value in self.numbers.items()})
            return f"{content}. {named} is a number {spread}."
        return f"{content}. {named} has {counted(len(self.classes), 'class', 'classes')}."

    def gaps_in_words(self) -> Iterator[str]:
        left_out = [f"{count:,} in {name}" for name, count in self.left_out_gaps.items() if count]
        if gaps := self.gaps:
            names = listed(sorted(gaps, key=lambda name: -gaps[name]))
            yield f"Gaps: {counted(sum(gaps.values()), 'cell')}, in {names}."
        else:
            yield "Gaps: none in the columns in use." if left_out else "Gaps: none."
        if left_out:
            yield f"Gaps in free text or columns left out: {listed(left_out)}."

    def checks(self) -> Iterator[str]:
        """Report gaps and duplicates, and what could make a model look better or worse than it is."""
        yield from self.gaps_in_words()
        if duplicates := self.repeats.duplicates:
            yield (
                f"Duplicates: {counted(duplicates, 'row')} ({percent(duplicates / self.rows, 1)}) "
                "the same as an earlier one in every column in use."
            )
        else:
            yield "Duplicates: none."
        for name, score in self.giveaways.items():
            alone = f"gets {percent(score, 1)} right" if self.classes else f"has an MAE of {rough(score)}"
            drop = progress.option("drop", joined([name]))
            yield (
                f'Column "{name}" gives the label away: alone it {alone}. '
                f"If it is known only once the label is, leave it out with {drop}."
            )
        found = self.repeats
        if found.example:
            one, other = self.dataset.row_names.positions[list(found.example)] + 1
            forced = f"at least {found.unavoidable:,} of them wrong"
            if found.least_rmse is not None:
                forced = f"an RMSE of at least {rough(found.least_rmse)} on them"
            has_text = any(spec.why == FREE_TEXT for spec in self.dataset.recipe.specs)
            model = "a model that does not read the free text" if has_text else "any model"
            yield (
                f"{found.conflicting:,} rows have an identical row with another label, such as rows {one} "
                f"and {other}, so {model} gets {forced}."
            )

    def column_table(self) -> TableBlock:
        """List the columns in use, except pixels."""
        columns = {column.name: column for column in self.dataset.features.columns}
        rows = [
            [
                name,
                "date" if columns[name].date else columns[name].kind,
                self._values(found, columns[name]),
                f"{found.distinct:,}",
                f"{found.gaps:,}" if found.gaps else None,
            ]
            for name, found in self.profiles.items()
        ]
        return TableBlock(["Column", "Kind", "Values", "Distinct", "Gaps"], rows, left=3)

    def left_out_table(self) -> TableBlock:
        """List the columns that no model sees."""
        gaps = {name: f"{count:,}" for name, count in self.left_out_gaps.items() if count}
        specs = [spec for spec in self.dataset.recipe.specs if spec.kind == "ignored"]
        return TableBlock.of(
            [
                {
                    "Left out": spec.name,
                    "Why": f"{spec.why}, which only the blend reads" if spec.text else spec.why,
                    "Gaps": gaps.get(spec.name),
                }
                for spec in specs
            ],
            left=2,
        )

    def _values(self, found: Profile, column: Column) -> str:
        if found.spread and column.date:
            return "{0} to {2}, median {1}".format(*(display(np.floor(day), column) for day in found.spread))
        if found.spread:
            return "{0} to {2}, median {1}".format(*map(figure, found.spread))
        short = short_names((name for name, _ in found.commonest), 18)
        shares = [f"{short[name]} {percent(count / self.rows, 0)}" for name, count in found.commonest]
        return ", ".join([*shares, "..."] if found.distinct > len(shares) else shares)

    def blocks(self) -> Iterator[Block]:
        yield self.summary()
        if self.classes:
            shares = [
                [name, f"{count:,}", percent(count / self.rows, 1)] for name, count in self.classes.items()
            ]
            yield TableBlock(["Class", "Rows", "Share"], shares).abridged()
        yield from (table.abridged() for table in (self.column_table(), self.left_out_table()) if table.rows)
        yield from self.checks()

    def panels(self) -> list[Panel]:
        dataset, panels = self.dataset, []
        if dataset.features.image:
            kinds = Kinds.of(dataset)
            panels += picture_panels(dataset.features, kinds.labels, kinds.names, kinds.noun)
        if self.numbers:
            panels.append(histogram(dataset.recipe.label_title, dataset.examples.labels))
        if self.classes:
            panels.append(count_bars("Rows in each class", self.classes, self.rows))
        if self.gaps:
            panels.append(gap_bars(self.gaps, self.rows))
        distinct = {name: found.distinct for name, found in self.profiles.items()}
        return panels or [count_bars("Distinct values in each column", distinct)]

    def to_dict(self) -> dict[str, Any]:
        def column(name: str, kind: str, why: str) -> dict[str, Any]:
            known: dict[str, Any] = {"name": name, "kind": kind, "note": why or None}
            if found := self.profiles.get(name):
                known |= {"gaps": found.gaps, "distinct": found.distinct, "commonest": dict(found.commonest)}
                known |= zip(("min", "median", "max"), found.spread or (), strict=False)
            elif name in self.left_out_gaps:
                known["gaps"] = self.left_out_gaps[name]
            return known

        recipe = self.dataset.recipe
        return {
            "rows": self.rows,
            "label": recipe.label,
            **({"numbers": self.numbers} if self.numbers else {"classes": self.classes}),
            "image": recipe.image,
            "columns": [column(each.name, each.kind, each.why) for each in recipe.specs],
            "gaps": sum(self.gaps.values()),
            "duplicates": self.repeats.duplicates,
            "conflicting": self.repeats.conflicting,
            "giveaways": self.giveaways,
        }
