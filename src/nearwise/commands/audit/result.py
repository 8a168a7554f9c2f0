"""What `audit` returns."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from nearwise.commands.audit.charts import empty_panel, numbers_panel, suspect_panels
from nearwise.commands.audit.findings import DuplicateGroup, Leak, Outlier, Suspect, in_full
from nearwise.commands.charted import Charted
from nearwise.errors import InputError
from nearwise.models.base import HeldOut
from nearwise.models.neighbour_model import NeighbourModel
from nearwise.report.blocks import Block, TableBlock
from nearwise.report.canvas import Panel
from nearwise.tables.dataset import Dataset
from nearwise.wording import counted, listed, percent

_SHOWN = 10
_OVERLAP = 0.1  # classes overlap if the mistakes that no suspect explains exceed this share of guessing's
_COLUMNS = {
    "finding": pl.String,
    "row": pl.Int64,
    "id": pl.String,
    "label": pl.String,
    "suggested": pl.String,
    "confidence": pl.Float64,
    "score": pl.Float64,
    "like": pl.Int64,
    "conflict": pl.Boolean,
}


@dataclass(frozen=True, eq=False, repr=False)
class Audit(Charted):
    """The suspect labels, duplicates, outliers and leaked test rows of a data set."""

    dataset: Dataset
    validated: tuple[NeighbourModel, HeldOut] | None
    """The default model and its held-out answers, which name the suspects. None if there are no labels."""
    suspects: Sequence[Suspect]
    duplicates: Sequence[DuplicateGroup]
    outliers: Sequence[Outlier]
    leaks: Sequence[Leak]
    test_rows: int | None

    @property
    def model(self) -> NeighbourModel:
        if self.validated is None:
            raise InputError(f"{self.dataset.name} has no labels, so no model was fitted.")
        return self.validated[0]

    @property
    def error(self) -> float | None:
        """The share of the held-out answers that differ from their label, or the root mean squared error."""
        if self.validated is None:
            return None
        target, held = self.model.schema.target, self.validated[1]
        losses = target.losses(held.output.answers, self.dataset.examples.labels[held.rows])
        return float(target.error(losses.mean()))

    @property
    def _guessing(self) -> float:
        """The error of always answering the commonest class."""
        return float(1 - np.bincount(self.dataset.examples.labels).max() / len(self.dataset))

    @property
    def frame(self) -> pl.DataFrame:
        """The table that the command writes: a row for each row of each finding."""
        rows = [{"finding": "suspect", **vars(each)} for each in self.suspects]
        for group in self.duplicates:
            shared = {"finding": _kind(group), "like": group.rows[0], "conflict": group.conflict}
            members = zip(group.rows, group.ids, group.labels, strict=True)
            rows += [shared | {"row": row, "id": id, "label": label} for row, id, label in members]
        rows += [{"finding": "outlier", **vars(each)} for each in self.outliers]
        rows += [{"finding": "leak", "like": each.training_row, **vars(each)} for each in self.leaks]
        labels = dict.fromkeys(["label", "suggested"], pl.String if self.dataset.classes else pl.Float64)
        frame = pl.DataFrame(rows, _COLUMNS | labels)
        return frame.drop("id") if self.dataset.row_names.ids is None and not frame["id"].count() else frame

    def sentences(self) -> list[str]:
        """A sentence each on the suspects, the duplicates, the outliers and, given test rows, the leaks."""
        rows, groups = len(self.dataset), self.duplicates
        repeats = sum(len(group.rows) - 1 for group in groups)
        found = [
            f"Suspect labels: {len(self.suspects):,} of {rows:,} ({percent(len(self.suspects) / rows)}).",
            f"Duplicates: {counted(repeats, 'row repeats', 'rows repeat')} an earlier one, or nearly.",
            f"Outliers: {counted(len(self.outliers), 'row is', 'rows are')} far from all others.",
        ]
        if (error := self.error) is None:
            found[0] = "Suspect labels: not checked, since the rows have no label."
        elif self.dataset.classes and error - len(self.suspects) / rows > _OVERLAP * self._guessing:
            found[0] += (
                f" The classes overlap: {percent(error, 0)} of the held-out answers differ from their "
                "label, so a wrong label is hard to tell from a true exception."
            )
        if conflicts := sum(group.conflict for group in groups):
            found[1] += f" The labels conflict in {conflicts:,} of the {counted(len(groups), 'group')}."
        if self.test_rows is not None:
            found.append(
                f"Leaks: {len(self.leaks):,} of the {counted(self.test_rows, 'test row')} "
                f"({percent(len(self.leaks) / self.test_rows)}) repeat a training row, or nearly."
            )
        return found

    def tables(self) -> list[TableBlock]:
        """The first few findings of each kind, in the order of `sentences`."""
        suspects = [
            {"Row": each.row, "ID": each.id, "Label": in_full(each.label)}
            | {"Suggested": in_full(each.suggested), "Confidence": percent(each.confidence)}
            for each in self.suspects
        ]
        duplicates = [
            {"Rows": listed(list(map(str, group.rows))), "Kind": _kind(group)}
            | {"Labels": listed([in_full(label) or "" for label in dict.fromkeys(group.labels)]) or None}
            for group in self.duplicates
        ]
        outliers = [
            {"Row": each.row, "ID": each.id, "Label": in_full(each.label)}
            | {"Times as far as usual": f"{each.score:,.1f}"}
            for each in self.outliers
        ]
        leaks = [
            {"Test row": each.row, "ID": each.id, "Training row": each.training_row, "Kind": _kind(each)}
            for each in self.leaks
        ]
        return [TableBlock.of(rows).abridged(_SHOWN) for rows in (suspects, duplicates, outliers, leaks)]

    def blocks(self) -> Iterator[Block]:
        means = f" with {self.model.title}" if self.validated else ""
        yield f"Audited {counted(len(self.dataset), 'row')}{means}."
        for sentence, table in zip(self.sentences(), self.tables(), strict=False):
            yield sentence
            if table.rows:
                yield table

    def panels(self) -> list[Panel]:
        if self.validated is None:
            return [empty_panel("The rows have no label")]
        panels = (
            [] if self.dataset.classes else [numbers_panel(self.suspects, self.dataset, self.validated[1])]
        )
        panels += suspect_panels(self.suspects, self.model, self.dataset.row_names.positions)
        return panels or [empty_panel("No label is suspect")]

    def to_dict(self) -> dict[str, Any]:
        kinds = ("suspects", "duplicates", "outliers", "leaks")
        found = {kind: [dict(vars(each)) for each in getattr(self, kind)] for kind in kinds}
        return {
            "rows": len(self.dataset),
            "test_rows": self.test_rows,
            "model": self.validated and self.model.settings.model,
            "error": self.error,
        } | found


def _kind(found: DuplicateGroup | Leak) -> str:
    return "duplicate" if found.identical else "near-duplicate"
