"""Charts as SVG whose text the reader's own fonts will draw, so that any script can be read."""

# mypy: allow-untyped-calls
# Matplotlib's back ends have no annotations.

import io
from typing import Any

from matplotlib.backends.backend_mixed import MixedModeRenderer
from matplotlib.backends.backend_svg import FigureCanvasSVG, RendererSVG
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties, findfont, get_font

from nearwise.report.names import width

_POINTS = 72  # in an inch


class _Renderer(RendererSVG):
    def get_text_width_height_descent(self, s: str, prop: FontProperties, ismath: object) -> Any:
        """Measure each character that Matplotlib's font lacks as Latin letters of about its width.

        Matplotlib would take it for a wide box, and then find no room left for the plot.
        """
        font = get_font(findfont(prop))
        stand_in = "".join(each if font.get_char_index(ord(each)) else "H" * width(each) for each in s)
        return super().get_text_width_height_descent(stand_in, prop, False)


class _Canvas(FigureCanvasSVG):
    """A figure's layout is measured with the renderer that its canvas gives."""

    def __init__(self, figure: Figure, renderer: _Renderer) -> None:
        super().__init__(figure)
        self.get_renderer = lambda: renderer


def as_svg(figure: Figure, dpi: int) -> bytes:
    """`dpi` is for the parts that are drawn as pixels."""
    figure.set_dpi(_POINTS)
    across, down = figure.get_size_inches()
    text = io.StringIO()
    renderer = _Renderer(across * _POINTS, down * _POINTS, text, image_dpi=dpi, metadata={"Date": None})
    _Canvas(figure, renderer)
    with_pixels: Any = MixedModeRenderer(figure, across, down, dpi, renderer)
    figure.draw(with_pixels)
    renderer.finalize()
    return text.getvalue().encode()
