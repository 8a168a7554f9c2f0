"""Read the ink the way up, and dark or light, that the evidence favours."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from nearwise.photos.decoding import Step
from nearwise.photos.grid import Walls
from nearwise.photos.ink import Ink, Look, find_ink, first_scale
from nearwise.photos.lattice import Lattice, build_lattices, logistic
from nearwise.photos.lines import HEIGHT, find_lines
from nearwise.photos.model import TURNED, DigitModel
from nearwise.photos.numbers import Field, find_fields
from nearwise.photos.paper import reaches_frame
from nearwise.photos.photo import Photo
from nearwise.photos.pixels import Pixels
from nearwise.photos.polarity import polarities
from nearwise.photos.words import legibility
from nearwise.runtime.pool import checkpoint

UNREAD = -9.0
"""The score of ink that is not read, and the least of any that is."""
PRIORS = (0.0, -2.6, -3.2, -2.6)
"""The log of the odds that a picture needs each number of quarter turns."""
ENOUGH = 9.8
"""With this much evidence, no other view is tried."""
POOR = 4.0
"""With less evidence than this, a close crop is also read with a margin, and as ruled paper."""
MANY = 20
"""No other view is tried where most digits of the longer numbers, and more than this many, are sure."""


@dataclass(frozen=True, eq=False)
class View:
    """The page as read one way up."""

    ink: Ink
    quarters: int
    lattices: list[Lattice]
    walls: Walls
    chance: float = 1.0
    """The chance that the right view, among those that were tried, gives the same text."""

    @cached_property
    def fields(self) -> list[Field]:
        return find_fields(self.lattices)

    @cached_property
    def numbers(self) -> list[Field]:
        return [field for field in self.fields if field.kept]

    @cached_property
    def steps(self) -> list[tuple[Lattice, Step]]:
        return [(field.lattice, step) for field in self.fields for step in field.paths[0].steps]

    @cached_property
    def text(self) -> str:
        return "".join(field.paths[0].digits for field in self.numbers)

    @cached_property
    def quality(self) -> float:
        """The mean score of the ink, as digits or as letters, weighted by area."""
        return UNREAD + sum(legibility(lattice, UNREAD) for lattice in self.lattices) / self.ink.area

    def evidence(self, characters: int) -> float:
        """The log of the odds that it is the right way up, on a page of about this many characters.

        The weights were fitted by maximum likelihood on the four turns of the tuning pictures.
        """
        if not (count := len(self.steps)):
            return UNREAD
        chances = [(lattice.probabilities[step.run], step.symbol) for lattice, step in self.steps]
        odds = [each[symbol] / (each[TURNED] + 1e-6) for each, symbol in chances]
        words = [field for field in self.fields if field.wordiness > 0 and len(field.paths[0].steps) > 2]
        terms = {
            "quality": 0.85 * self.quality,
            "upright": np.mean(np.log(odds)) * (0.2 + 0.33 * min(characters, 2 * count - 1) ** 0.5),
            "characters": -1.3 * np.log(count),
            "lines": -0.65 * np.log(len(self.lattices)),
            "cuts": -4.2 * sum(lattice.ends_in_cut(step.run) for lattice, step in self.steps) / count,
            "read": 4 * sum(field.area for field in self.numbers + words) / self.ink.area,
            "ones": -2.5 * self.text.count("1") / count,
            "high points": -14 * np.mean([max(_rise(field) - 0.15, 0) for field in self.fields]),
            "leading zero": -2 if self.text.startswith("0") and count > 1 else 0,
        }
        return float(sum(terms.values()))

    @property
    def settled(self) -> bool:
        """Whether no other view need be tried."""
        longer = [field for field in self.numbers if len(field.digits) > 2]
        sure = sum(len(field.digits) for field in longer if field.chance > 0.8)
        many = sure > max(MANY, sum(len(field.digits) for field in longer) / 2)
        return many or self.evidence(min(len(self.steps), 6)) > ENOUGH


def _rise(field: Field) -> float:
    """How far a field's lowest point is above the middle of its line, in heights. Few writers raise it."""
    segments, scores = field.lattice.segments, field.lattice.punctuation
    points = [place for place in field.paths[0].punctuation if scores[place].argmax() == 0]
    return float(segments.middle - segments.boxes[points, 1::2].mean(axis=1).max()) / HEIGHT if points else 0


def best_view(photo: Photo, model: DigitModel, *, may_turn: bool) -> View:
    """The likeliest view. Views are compared on a sample of the writing, so a full page is read only once."""
    photo.trim(first_scale(photo))
    first, _ = photo.view(first_scale(photo))
    light, *others = polarities(first)
    ink = find_ink(photo, Look(light))
    upright = _view(ink.sample(), 0, model)
    if others and not upright.settled:
        inverse = find_ink(photo, Look(others[0]))
        if _is_better(other := _view(inverse.sample(), 0, model), upright):
            ink, upright, light = inverse, other, others[0]
    if upright.ink is ink:
        upright = _best_close_crop(photo, first, upright, model, light=light)
        return _best_turn(upright, model) if may_turn else upright
    turned = _best_turn(upright, model) if may_turn else upright
    return replace(_view(ink.turned(turned.quarters), turned.quarters, model), chance=turned.chance)


def _best_close_crop(photo: Photo, first: Pixels, best: View, model: DigitModel, *, light: bool) -> View:
    """The view, or a better one if it is poor: in a close crop, strokes, rules and margins look alike."""
    across, down = reaches_frame(first)
    looks = [Look(margin=True)] if across and down else []
    if across or down:
        looks.append(Look(light, ruled=True))
    for look in looks:
        if best.evidence(1) < POOR and not best.settled:
            other = _view(find_ink(photo, look), 0, model)
            lead = abs(other.evidence(1) - best.evidence(1))
            chance = best.chance if other.text == best.text else best.chance * float(logistic(lead))
            best = replace(other if _is_better(other, best) else best, chance=chance)
    return best


def _best_turn(upright: View, model: DigitModel) -> View:
    if upright.settled or not upright.ink.pixels.any():
        return upright
    level = upright.quality > 0 and any(len(field.digits) > 2 for field in upright.numbers)
    turns = (2,) if level else (1, 2, 3)
    views = [upright, *(_view(upright.ink.turned(quarters), quarters, model) for quarters in turns)]
    if len(upright.steps) != 1:  # a dash, or a whole number, passes for a 1 once it stands on end
        views = [view for view in views if view is upright or view.text != "1"]
    characters = max(len(view.steps) for view in views)
    scores = np.array([view.evidence(characters) + PRIORS[view.quarters] for view in views])
    best, odds = views[int(scores.argmax())], np.exp(scores - scores.max())
    agreeing = odds[[view.text == best.text for view in views]].sum() / odds.sum()
    return replace(best, chance=upright.chance * float(agreeing))


def _is_better(other: View, usual: View) -> bool:
    """Whether another view reads clearly better, and as more than 1s, which any strip passes for."""
    return other.evidence(1) > max(usual.evidence(1) + 2, ENOUGH - 4) and bool(set(other.text) - {"1"})


def _view(ink: Ink, quarters: int, model: DigitModel) -> View:
    checkpoint()
    lines, walls = find_lines(ink)
    return View(ink, quarters, build_lattices(lines, model), walls)
