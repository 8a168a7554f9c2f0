"""Blocks as text for a terminal."""

import sys
from collections.abc import Iterable, Iterator

from nearwise.report.blocks import Basis, Block, Commands, Finding, Heading, TableBlock, printable


def as_text(blocks: Iterable[Block]) -> str:
    """Paragraphs follow each other line by line; a table has a blank line on each side."""
    lines = [printable(line) for block in blocks for line in _lines(block)]
    return "\n".join(lines).replace("\n\n\n", "\n\n").strip("\n")


def _lines(block: Block) -> Iterator[str]:
    match block:
        case str(text) | Heading(text):
            yield text
        case Basis():
            yield str(block)
        case Finding(headline, detail, warning, basis):
            yield f"{'!' if warning else '-'} {headline}"
            yield from (f"  {line}" for line in (detail, basis) if line)
        case Commands(lines):
            yield from (f"  {line}" for line in lines)
        case TableBlock():
            yield from ("", *filter(None, [block.title]), *_table_lines(block), "")


def _table_lines(table: TableBlock) -> list[str]:
    from rich.console import Console
    from rich.rule import Rule
    from rich.table import Table
    from rich.text import Text

    layout = Table.grid(padding=(0, 2))
    header, *rows = table.cells()
    for position in range(len(header)):
        layout.add_column(justify="left" if position < table.left else "right")
    layout.add_row(*map(Text, header))  # unlike a str, a Text is never markup
    layout.add_row(*[Rule(characters="-")] * len(header))
    for row in rows:
        layout.add_row(*map(Text, row))
    # With no limit on the width, no cell is wrapped or cut, whatever the terminal or pipe.
    lines = Console(width=sys.maxsize, force_jupyter=False).render_lines(layout, pad=False)
    return ["".join(part.text for part in line).rstrip() for line in lines]
