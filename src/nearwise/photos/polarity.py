"""Whether the ink is darker or lighter than what it is on."""

import cv2
import numpy as np

from nearwise.photos.pixels import Pixels, shrunk, square

FINE_SIDE, FINE_REACH = 400, 7
"""A pen's strokes are looked for on a copy this large, as anything thinner than this."""
COARSE_SIDE = 160
"""A brush's strokes are looked for on a copy this large, as anything thinner than a quarter of it."""
TEXTURE = 15
"""Smaller differences in grey are no evidence."""
NOTCHES = 150
"""The notches of a thick digit give about this much evidence for the wrong side, so both start with it."""
CLEAR = 2.5
"""Evidence is clear when it is this many times that for the opposite."""


def polarities(picture: Pixels) -> list[bool]:
    """True for light ink. There are two answers, the likelier first, where the evidence is not clear.

    Fine strokes go first: at the coarse scale, a sheet of paper on a desk is itself a light stroke.
    """
    grey = picture if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
    coarse = shrunk(grey, COARSE_SIDE)
    fine = _odds_of_light(shrunk(grey, FINE_SIDE), FINE_REACH)
    broad = _odds_of_light(coarse, max(min(coarse.shape) // 4, 15) | 1)
    light = fine > 1 if max(fine, 1 / fine) > CLEAR else broad > CLEAR or fine * broad > CLEAR
    # With nothing much brighter than the median, the light parts are paper between thick strokes.
    light &= bool(np.percentile(coarse, 99.8) > np.median(coarse) + TEXTURE)
    agreed = min(fine, broad) > CLEAR if light else max(fine, broad) < 1.1
    return [light] if agreed else [light, not light]


def _odds_of_light(grey: Pixels, reach: int) -> float:
    """The odds of light ink. Ink is thin and unlike the median around it, while its gaps are only thin."""
    padded = cv2.copyMakeBorder(grey, reach, reach, reach, reach, cv2.BORDER_REFLECT)
    usual = cv2.medianBlur(padded, 2 * reach + 1)[reach:-reach, reach:-reach]
    darker = cv2.subtract(np.minimum(usual, cv2.morphologyEx(grey, cv2.MORPH_CLOSE, square(reach))), grey)
    lighter = cv2.subtract(grey, np.maximum(usual, cv2.morphologyEx(grey, cv2.MORPH_OPEN, square(reach))))
    dark, light = (cv2.norm(np.maximum(part, TEXTURE) - TEXTURE) + NOTCHES for part in (darker, lighter))
    return light / dark
