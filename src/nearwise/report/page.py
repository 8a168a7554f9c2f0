"""Blocks as HTML, with no script and nothing to fetch: a fragment for a notebook, or a whole page."""

import base64
from collections.abc import Iterable, Mapping, Sequence

from nearwise.report.blocks import Block, printable
from nearwise.report.canvas import Panel, render


def fragment(blocks: Iterable[Block]) -> str:
    """Charts are PNG, which every viewer of notebooks shows."""
    return _render("blocks.html", "png", "image/png", blocks=blocks)


def page(title: str, subtitle: str, sections: Mapping[str, Sequence[Block]]) -> str:
    """Charts are SVG. As an image, nothing in an SVG can run or reach the page around it."""
    return _render("page.html", "svg", "image/svg+xml", title=title, subtitle=subtitle, sections=sections)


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
    templates.filters |= {"address": address, "kind": lambda block: type(block).__name__}
    return templates.get_template(template).render(content)
