"""Characters that MNIST lacks, as pen paths, and a shaky hand to draw them with.

A path is strokes separated by spaces. A stroke is a smooth curve through points of a 10 x 10 grid, each written
as two digits: x from the left, then y from the top. Strokes that share a point meet at a corner.
"""

from functools import cache

import cv2
import numpy as np
from numpy.typing import NDArray

from nearwise.photos.pixels import Pixels

LETTER, BRACKET = "letter", "bracket"

# Letters that are drawn as a digit is (B, b, g, I, l, O, o, q, S, s, Z, z) are left out: only their word tells.
PATHS = {
    "0": (
        "5022153859777450, 402226497783614031, 5022153859777450 7128, 3125385977755130, 502326497774614143"
    ),
    "1": (
        "3350 5059, 2460 6069, 1660 6069, 2750 5059, 3250 5059, 244360 6069, 1750 5079, 255360 6059, "
        "1850 5069, 3350 5059 2989, 2450 5059 2989, 3250 5059 3979, 2350 5059 1988, 3350 5049 2979, "
        "244350 5059 3979, 1450 5059 1999, 3350 5059 3969, 3150 5059 2989"
    ),
    "2": (
        "2240617319 1989, 1230607255291837 375988, 22406164381917376989, 3322406164381827 276998, "
        "22407174391827486989, 2150625529 295898, 1240716419 1999"
    ),
    "3": ("2070 7044 4475774928, 21507244 4475774928, 1130616334 346577592918, 21506244 44656839"),
    "4": (
        "6016 1686 6069, 5016 1696 6369, 3015 1585 6069, 4016 1686 5459, 20243575 7079, 6006 0696 6269, "
        "302426 2676 6359, 5026 2676 6569, 2014 1474 7069, 6017 1787 6069, 4015 154574 7269"
    ),
    "5": (
        "3080 3024 245476774928, 3070 3034 3464674928, 3090 3124 245365583918, 4080 4034 3455573918, "
        "2080 2024 245375784918"
    ),
    "6": ("6033264977653527, 704023274977755536, 5024274978664638, 715022163978754416"),
    "7": (
        "1080 8039 2575, 2070 7049 2585, 1170 7059 3595, 1210 1080 8049 3585, 114170 7049 1585, "
        "2070 7069 3494, 2160 6049 1695, 2320 2070 7059, 1080 8029 1676, 2070 7039, 12305170 7049 2585, "
        "3060 6059 2484"
    ),
    "8": (
        "7150313355775938375571, 6040223466684928265470, 50313354727150 54262849787654, 61403133565839283681"
    ),
    "9": (
        "715021235472 71765928, 715021234472 7175683918, 714012244472 71775928, 614021234462 61664929, "
        "715031335472 7179, 714012143472 71774919, 715022245471 7049, 6031234462 60674927"
    ),
    LETTER: (
        "1950 5089 2676, 1933507389 2676, 81502215285988, 2029 2061846729, 2029 2080 2464 2989, "
        "2029 2080 2464, 2029 8089 2585, 2029 8025 2589, 2029 2989, 0910 1056 5690 9099, 1910 1089 8980, "
        "2029 2060725525, 2029 2060725425 3589, 1090 5059, 1016498680, 1059 5990, 0029 2953 5379 7990, "
        "1089 8019, 1054 9054 5459, 725013163976 717799, 2584 845122164988, 71503139 1464, "
        "2029 26547579, 2029 7327 3679, 0009 03204249 43608289, 1019 13507279, 2029 23507091, "
        "40475978 1373, 1017397680 8099, 2029 2150735525, 745436385977 7079, 8150221639787555 4595"
    ),
    BRACKET: ("60333669, 70232679, 30636639, 20737629, 7030 3039 3979, 3070 7079 7939"),
}
"""Each class's paths, separated by commas."""

CANVAS = 64
"""Pictures are drawn this large, with the character about 40 pixels tall."""
_PLACES = np.dstack(np.meshgrid(*[np.linspace(-0.5, 0.5, CANVAS, dtype=np.float32)] * 2))


@cache
def _spline(points: int) -> NDArray[np.float64]:
    """The matrix from a stroke's points to a Catmull-Rom curve through them."""
    t = np.linspace(0, 1, 6)[:, None]
    blend = (
        np.hstack([t**0, t, t**2, t**3]) @ [[0, 2, 0, 0], [-1, 0, 1, 0], [2, -5, 4, -1], [-1, 3, -3, 1]] / 2
    )
    padded = np.eye(points)[np.clip(np.arange(-1, points + 1), 0, points - 1)]
    return np.vstack([blend @ padded[start : start + 4] for start in range(points - 1)])


def draw(path: str, rng: np.random.Generator) -> Pixels:
    grid = np.indices((10, 10)).transpose(1, 2, 0) + rng.normal(0, 0.22, (10, 10, 2))
    curves = []
    for stroke in path.split():
        x, y = np.array(list(stroke), int).reshape(-1, 2).T
        curve = (_spline(len(x)) @ grid[x, y] - 4.5) * 4.3 + CANVAS / 2
        curves.append(np.rint(curve * 16).astype(np.int32))
    canvas = np.zeros((CANVAS, CANVAS), np.uint8)
    return cv2.polylines(canvas, curves, False, 255, int(rng.integers(2, 5)), cv2.LINE_AA, shift=4)


def distort(picture: Pixels, rng: np.random.Generator) -> Pixels:
    """A square picture on the canvas, turned, stretched and bent a little."""
    turn, stretch = rng.normal(0, 0.09), np.exp(rng.normal(0, 0.17))
    bend = rng.normal(0, 0.018, (4, 4, 2)).astype(np.float32)
    places = cv2.transform(_PLACES, np.array([[stretch, turn], [-turn, 1]]) * 1.1)
    places = (places + cv2.resize(bend, (CANVAS, CANVAS), interpolation=cv2.INTER_CUBIC) + 0.5) * len(picture)
    return cv2.remap(picture, places[..., 0], places[..., 1], cv2.INTER_LINEAR)
