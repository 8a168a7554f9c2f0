"""Run the stages on a page, and try other clean-ups and turns until a reading is sure."""

from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np

from nearwise.models.shape.model import ShapeModel
from nearwise.photos.ink import Cleaning, find_ink
from nearwise.photos.lattice import DIGITS, Lattice, build_lattices
from nearwise.photos.lines import find_lines
from nearwise.photos.numbers import Number, find_numbers
from nearwise.photos.pixels import SOLID, Floats, Matrix, Pixels, turning, warped
from nearwise.photos.polarity import polarities
from nearwise.photos.training_set import as_features
from nearwise.photos.words import legibility
from nearwise.runtime.pool import checkpoint

CLEANINGS = (Cleaning(), Cleaning(bold_rules=True), Cleaning(reach=1 / 16, strength=0.5))
SURE = 0.8
"""With every digit this confident, nothing else is tried."""
SAME_INK = 0.05
"""A clean-up that changes less than this share of the ink is not read again."""
CROWDED = 3000
"""A page with more pieces than this is cleaned in one way only, which bounds the time."""
BETTER = 1.2
"""The factor by which a later clean-up must raise the merit."""
CLEARLY_BETTER = 6.0
"""What a turn must add to the legibility."""


@dataclass(frozen=True, eq=False)
class Hypothesis:
    """The page as read under one clean-up, polarity and turn."""

    lattices: list[Lattice]
    numbers: list[Number]
    words: float
    """The length of stroke recognised in words."""
    turn: float
    to_turned: Matrix

    @cached_property
    def confidences(self) -> Floats:
        return np.concatenate([[], *(number.confidences for number in self.numbers)])

    @cached_property
    def lengths(self) -> Floats:
        """The length of each digit's strokes."""
        runs = ((number.lattice, [step.run for step in number.digits]) for number in self.numbers)
        return np.concatenate([[], *(lattice.lengths(own) for lattice, own in runs)])

    @cached_property
    def legibility(self) -> float:
        return sum(map(legibility, self.lattices))

    @property
    def usual_confidence(self) -> float:
        return float(self.confidences.mean()) if self.numbers else 0.0

    @property
    def merit(self) -> float:
        """The length of stroke read well. Words count too, or they would lose to any digits made of them."""
        return float(self.lengths @ (self.confidences - 0.2) + self.words)

    @property
    def thorough(self) -> bool:
        """Whether its numbers account for nearly all the strokes."""
        return bool(self.lengths.sum() > 0.75 * sum(one.segments.lengths.sum() for one in self.lattices))

    @property
    def longest(self) -> int:
        return max((len(number.digits) for number in self.numbers), default=0)

    @property
    def sure(self) -> bool:
        whole = (self.thorough or self.longest > 2) and not any(number.blots for number in self.numbers)
        return whole and bool(self.confidences.min() > SURE)

    def beats(self, other: "Hypothesis") -> bool:
        """It reads more without reading worse, or reads as many digits and much better."""
        if other.words and not other.numbers and not self.sure:
            return False  # a worse clean-up breaks letters into things like digits
        gain = self.usual_confidence - other.usual_confidence
        if gain >= 0 and self.merit > BETTER * max(other.merit, 0):
            return True
        as_many = len(self.confidences) >= len(other.confidences) and (self.thorough or self.longest > 2)
        return as_many and gain > 0.1 and self.legibility > other.legibility + CLEARLY_BETTER / 2


def best_hypothesis(page: Pixels, model: ShapeModel, rotate: float | None) -> Hypothesis:
    """The best reading of a page turned `rotate` degrees clockwise. None leaves the turn to the evidence."""
    turned, matrix = warped(page, turning(rotate), cv2.BORDER_REPLICATE) if rotate else (page, np.eye(3))
    pages = [~turned if light else turned for light in polarities(page)]
    inks = [find_ink(page, CLEANINGS[0]) for page in pages]
    firsts = [_hypothesis(ink, model, rotate or 0, matrix) for ink in inks]
    # The less likely polarity must be sure, and of more than 1s, which any strip of paper passes for.
    varied = any(set(number.paths[0].text) != {"1"} for number in firsts[-1].numbers)
    side = -1 if varied and firsts[-1].sure and firsts[-1].merit > 2 * firsts[0].merit else 0
    best, page, cleaning, ink = firsts[side], pages[side], CLEANINGS[0], inks[side]
    tried = [ink > SOLID]
    for other in CLEANINGS[1:]:
        if best.sure or sum(len(lattice.runs) for lattice in best.lattices) > CROWDED:
            break
        again = find_ink(page, other)
        solid = again > SOLID
        if all(np.count_nonzero(solid != seen) > SAME_INK * np.count_nonzero(seen) for seen in tried):
            tried.append(solid)
            if (hypothesis := _hypothesis(again, model, rotate or 0, matrix)).beats(best):
                best, cleaning, ink = hypothesis, other, again
    return best if rotate is not None else _best_turn(best, page, cleaning, ink, model)


def _hypothesis(ink: Pixels, model: ShapeModel, turn: float, to_turned: Matrix) -> Hypothesis:
    checkpoint()
    lattices = build_lattices(find_lines(ink), model)
    return Hypothesis(lattices, *find_numbers(lattices), turn, to_turned)


def _best_turn(
    upright: Hypothesis, page: Pixels, cleaning: Cleaning, ink: Pixels, model: ShapeModel
) -> Hypothesis:
    """Many digits pass for others when turned, so a turn must read several, and clearly better."""
    level = (upright.longest > 2 and upright.thorough) or any(
        len(number.digits) > 4 and number.confidence > 0.5 for number in upright.numbers
    )
    if not ink.any():
        return upright
    settled = level or (upright.sure and len(upright.numbers) == 1 and upright.legibility > -1)
    if settled and not _seems_inverted(upright, model):
        return upright
    views = [(180, *warped(ink, turning(180)))]
    if not level:
        sideways, quarter = warped(page, turning(90))
        across = find_ink(sideways, cleaning)  # rules are told from strokes by their direction, so afresh
        opposite, half = warped(across, turning(180))
        views += [(90, across, quarter), (270, opposite, half @ quarter)]
    clear = [
        hypothesis
        for hypothesis in (_hypothesis(view, model, turn, matrix) for turn, view, matrix in views)
        if any(map(_is_telling, hypothesis.numbers))
        and hypothesis.merit > upright.merit / BETTER
        and (hypothesis.legibility > upright.legibility + CLEARLY_BETTER or hypothesis.words > upright.merit)
    ]
    return max(clear, key=lambda hypothesis: hypothesis.legibility, default=upright)


def _is_telling(number: Number) -> bool:
    """A 1 tells nothing of a turn: a whole word on end passes for one."""
    text = number.paths[0].text
    return len(text) > 2 and len(text.replace("1", "")) > 1 and bool(number.confidences.mean() > SURE)


def _seems_inverted(hypothesis: Hypothesis, model: ShapeModel) -> bool:
    """A quick look that saves most pages a second reading: do the digits fit better upside down?"""
    pictures = [number.lattice.pictures[step.run] for number in hypothesis.numbers for step in number.digits]
    seen = model.predict(as_features([*pictures, *(picture[::-1] for picture in pictures)]), confidence=True)
    assert seen.novelty is not None
    upright, inverted = np.split(seen.novelty + 0.1 * seen.probabilities[:, DIGITS:].sum(axis=1), 2)
    return bool(inverted.sum() < upright.sum())
