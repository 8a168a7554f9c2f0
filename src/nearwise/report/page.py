"""Blocks as HTML, with no script and nothing to fetch: a fragment for a notebook, or a whole page."""

import base64
from collections.abc import Iterable, Mapping, Sequence

from nearwise.report.blocks import Block, printable
from nearwise.report.canvas import Panel, render
from nearwise.report.names import width

# A cell of up to 12 letters, such as any figure or date, stays on one line. A word of over 16 may be broken,
# or over 26 in the first column: five columns then fit across an A4 page.
_ONE_LINE, _WHOLE_WORD, _WHOLE_NAME = 12, 16, 26


def fragment(blocks: Iterable[Block]) -> str:
    """Charts are PNG, which every viewer of notebooks shows."""
    return _render("blocks.html", "png", "image/png", blocks=blocks)


def page(title: str, subtitle: str, sections: Mapping[str, Sequence[Block]]) -> str:
    """Charts are SVG. As an image, nothing in an SVG can run or reach the page around it."""
    return _render("page.html", "svg", "image/svg+xml", title=title, subtitle=subtitle, sections=sections)


def _wrapping(cell: str, first: bool) -> str:
    """Choose the style that says where a table's cell may wrap."""
    if width(cell) <= _ONE_LINE:
        return "line"
    longest = max(map(width, cell.split()), default=0)
    return "words" if longest <= (_WHOLE_NAME if first else _WHOLE_WORD) else "letters"


def _render(template: str, chart_format: str, media_type: str, **content: object) -> str:
    import jinja2

    def address(panel: Panel) -> str:
        chart = render([panel], chart_format, titles=False, dpi=100)
        return f"data:{media_type};base64,{base64.b64encode(chart).decode()}"

    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("nearwise.report", ""),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        finalize=lambda value: printable(value) if type(value) is str else value,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {
        "address": address,
        "kind": lambda block: type(block).__name__,
        "wrapping": _wrapping,
    }
    return templates.get_template(template).render(content)
