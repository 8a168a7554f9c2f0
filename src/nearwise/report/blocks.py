"""The blocks that a result is made of, in a terminal, a notebook or the report. No block holds markup."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from nearwise.wording import counted, percent

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray

    from nearwise.report.canvas import Panel

# Control characters, line separators, and the marks that set the direction of text.
_CONTROLS = {
    code: repr(chr(code))[1:-1]
    for code in (*range(0x20), *range(0x7F, 0xA0), *range(0x2028, 0x202F), *range(0x2066, 0x206A))
}
_WIDEST_MATRIX = 26  # classes: the alphabet still fits
_COMMONEST_MISTAKES = 15


def printable(text: str) -> str:
    """Spell out the characters that would steer a terminal or reorder a line."""
    return text.translate(_CONTROLS)


@dataclass(frozen=True)
class TableBlock:
    """Cells are shown with `str`, None as a blank. The first `left` columns hold words, the rest figures."""

    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    title: str = ""
    left: int = 1
    folded: bool = False
    """In HTML, only the title shows until the reader opens the table."""
    contrast: bool = False
    """In HTML, the cells that differ from the second of their row are tinted."""
    shades: Sequence[Sequence[float]] = ()
    """In HTML, a tint for each figure: towards blue for shades up to 1, and towards red down to -1."""

    @staticmethod
    def of(rows: Sequence[Mapping[str, object]], left: int = 1) -> "TableBlock":
        """Make a table of rows that map headings to cells. A column with only blanks is left out."""
        header = [name for name in next(iter(rows), ()) if any(row[name] not in (None, "") for row in rows)]
        return TableBlock(header, [[row[name] for name in header] for row in rows], left=left)

    def cells(self) -> list[list[str]]:
        """The header and then the rows, as printable text."""
        return [
            ["" if cell is None else printable(str(cell)) for cell in row]
            for row in (self.header, *self.rows)
        ]

    def titled(self, title: str, *, folded: bool = False) -> "TableBlock":
        return replace(self, title=title, folded=folded)

    def abridged(self, most: int = 100) -> "TableBlock":
        """Keep a long table's first rows. The JSON document has them all."""
        if len(self.rows) <= most:
            return self
        rest = [f"({len(self.rows) - most:,} more)", *[None] * (len(self.header) - 1)]
        return replace(self, rows=[*self.rows[:most], rest])


@dataclass(frozen=True)
class Basis:
    """What a figure was measured on. Figures may be set side by side only if they have the same basis."""

    command: str
    """The command that measures it."""
    rows: int
    total: int
    """The rows that there are, of which `rows` may be a sample."""
    splits: str = ""
    model: str = ""
    noun: str = "row"

    def __str__(self) -> str:
        rows = counted(self.total, self.noun)
        parts = [f"all {rows}" if self.rows == self.total else f"{self.rows:,} of the {rows}"]
        parts += filter(None, [self.splits, self.model])
        return f"Measured on {'; '.join(parts)} (nearwise {self.command})."


@dataclass(frozen=True)
class Finding:
    headline: str
    detail: str
    warning: bool = False
    basis: Basis | None = None


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Commands:
    lines: Sequence[str]


@dataclass(frozen=True)
class Charts:
    """Charts, with any tables and paragraphs that go beside them. A terminal leaves them out."""

    panels: Sequence["Panel | TableBlock | str"]


Block = str | TableBlock | Basis | Finding | Heading | Commands | Charts
"""A `str` is one paragraph."""


def confusion_tables(classes: Sequence[str], counts: "NDArray[np.int64]") -> Iterator[TableBlock]:
    """Each class's precision and recall, then the matrix. `counts[true, predicted]` is a square array."""
    truths, answers, right = counts.sum(axis=1), counts.sum(axis=0), counts.diagonal()
    seen = (truths + answers).nonzero()[0]

    def share(part: float, whole: float) -> str:
        return percent(part / whole if whole else None)

    yield TableBlock(
        ["Class", "Rows", "Precision", "Recall"],
        [
            [classes[i], f"{truths[i]:,}", share(right[i], answers[i]), share(right[i], truths[i])]
            for i in seen
        ],
    )
    if len(seen) <= _WIDEST_MATRIX:
        recall = counts[seen][:, seen] / truths[seen, None].clip(1)
        wrong = recall * (seen != seen[:, None])
        # Right answers are blue. Mistakes are red, and the commonest fully so unless it is rare.
        shades = recall - wrong - (wrong / wrong.max(initial=0.05)) ** 0.5
        yield TableBlock(
            ["", *(classes[i] for i in seen)],
            [[classes[i], *(counts[i, j] or "." for j in seen)] for i in seen],
            "Confusion matrix: true classes down, predicted classes across",
            shades=shades.tolist(),
        )
    elif mistakes := [
        (classes[i], classes[j], counts[i, j]) for i, j in zip(*counts.nonzero(), strict=True) if i != j
    ]:
        mistakes.sort(key=lambda mistake: -mistake[2])
        yield TableBlock(
            ["True", "Predicted", "Rows"], mistakes[:_COMMONEST_MISTAKES], "Commonest mistakes", left=2
        )
