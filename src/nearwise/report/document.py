"""How a result shows itself: it lists blocks, which become terminal text or HTML. No block holds markup."""

import base64
import io
import json
import math
import sys
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from html import escape
from typing import Any

from nearwise.wording import percent

_CONTROLS = {
    code: repr(chr(code))[1:-1]
    for code in (*range(0x20), *range(0x7F, 0xA0), *range(0x2028, 0x202F), *range(0x2066, 0x206A))
}
_WIDEST_MATRIX = 26
_COMMONEST_MISTAKES = 15


def printable(text: str) -> str:
    """Spell out the characters that would steer a terminal or reorder a line."""
    return text.translate(_CONTROLS)


@dataclass(frozen=True)
class Table:
    """Cells are shown with `str`, None as a blank. The first `left` columns hold words, the rest figures."""

    header: Sequence[str]
    rows: Sequence[Sequence[object]]
    title: str = ""
    left: int = 1

    def cells(self) -> list[list[str]]:
        return [
            ["" if cell is None else printable(str(cell)) for cell in row]
            for row in (self.header, *self.rows)
        ]


@dataclass(frozen=True)
class Picture:
    """Shown only in a notebook."""

    png: bytes
    description: str


Block = str | Table | Picture
"""A `str` is one paragraph."""


class Result(ABC):
    """Subclass as a dataclass with `repr=False`."""

    @abstractmethod
    def blocks(self) -> Iterator[Block]:
        """The human form."""

    @abstractmethod
    def to_dict(self) -> dict[str, Any]:
        """The `--json` document."""

    def pictures(self) -> Iterator[Picture]:
        """Charts that follow the blocks in a notebook. A terminal never pays for drawing them."""
        return iter(())

    def to_json(self) -> str:
        return as_json(self.to_dict(), indent=2)

    def __repr__(self) -> str:
        return as_text(list(self.blocks()))

    def _repr_html_(self) -> str:
        return "\n".join(map(_html, [*self.blocks(), *self.pictures()]))


def as_json(document: Mapping[str, object], indent: int | None = None) -> str:
    """Strict JSON in ASCII. NumPy's types count as Python's; NaN and infinity become null."""
    return json.dumps(_plain(document), indent=indent)


def _plain(value: object) -> object:
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_plain, value))
    return _plain(value.tolist()) if hasattr(value, "tolist") else value


def as_text(blocks: Sequence[Block]) -> str:
    """Paragraphs follow each other line by line; a table has a blank line on each side."""
    parts = [
        printable(block) if isinstance(block, str) else f"\n{_table_text(block)}\n"
        for block in blocks
        if not isinstance(block, Picture)
    ]
    return "\n".join(parts).replace("\n\n\n", "\n\n").strip("\n")


def _table_text(table: Table) -> str:
    from rich import console, rule, text
    from rich.table import Table as Layout

    layout = Layout.grid(padding=(0, 2))
    for position in range(len(table.header)):
        layout.add_column(justify="left" if position < table.left else "right")
    header, *rows = table.cells()
    layout.add_row(*map(text.Text, header))  # unlike a str, a Text is never markup
    layout.add_row(*[rule.Rule(characters="-")] * len(header))
    for row in rows:
        layout.add_row(*map(text.Text, row))
    # With no limit on the width, no cell is wrapped or cut, whatever the terminal or pipe.
    screen = console.Console(width=sys.maxsize, force_jupyter=False)
    lines = ["".join(part.text for part in line).rstrip() for line in screen.render_lines(layout, pad=False)]
    return "\n".join([printable(table.title), *lines] if table.title else lines)


def _html(block: Block) -> str:
    if isinstance(block, str):
        return f"<p>{escape(printable(block))}</p>"
    if isinstance(block, Picture):
        source = base64.b64encode(block.png).decode()
        return f'<img alt="{escape(block.description)}" src="data:image/png;base64,{source}">'
    page = io.StringIO()
    page.write(f"<table><caption>{escape(printable(block.title))}</caption>")
    for line, row in enumerate(block.cells()):
        tag = "td" if line else "th"
        page.write("<tr>")
        for position, cell in enumerate(row):
            side = "left" if position < block.left else "right"
            page.write(f'<{tag} style="text-align:{side}">{escape(cell)}</{tag}>')
        page.write("</tr>")
    return page.getvalue() + "</table>"


def abridged(table: Table, most: int = 100) -> Table:
    """A long table's first lines. The JSON document has them all."""
    if len(table.rows) <= most:
        return table
    rest = [f"({len(table.rows) - most:,} more)", *[None] * (len(table.header) - 1)]
    return replace(table, rows=[*table.rows[:most], rest])


def confusion_tables(classes: Sequence[str], counts: Any) -> Iterator[Table]:
    """Each class's precision and recall, then the matrix. `counts[true, predicted]` is a square array."""
    truths, answers, right = counts.sum(axis=1), counts.sum(axis=0), counts.diagonal()
    seen = (truths + answers).nonzero()[0]

    def share(part: float, whole: float) -> str:
        return percent(part / whole if whole else None)

    yield Table(
        ["Class", "Rows", "Precision", "Recall"],
        [
            [classes[i], f"{truths[i]:,}", share(right[i], answers[i]), share(right[i], truths[i])]
            for i in seen
        ],
    )
    if len(seen) <= _WIDEST_MATRIX:
        yield Table(
            ["", *(classes[i] for i in seen)],
            [[classes[i], *(counts[i, j] or "." for j in seen)] for i in seen],
            "Confusion matrix: true classes down, predicted classes across",
        )
    elif mistakes := [
        (classes[i], classes[j], counts[i, j]) for i, j in zip(*counts.nonzero(), strict=True) if i != j
    ]:
        mistakes.sort(key=lambda mistake: -mistake[2])
        yield Table(
            ["True", "Predicted", "Rows"], mistakes[:_COMMONEST_MISTAKES], "Commonest mistakes", left=2
        )
