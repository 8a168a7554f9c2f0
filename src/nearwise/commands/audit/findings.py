"""The four kinds of finding. A `row` is a number in its file, from 1, and `id` is its ID if there is one."""

from dataclasses import dataclass

from nearwise.commands.explain.neighbourhood import Label


@dataclass(frozen=True)
class Suspect:
    """A row whose label is probably wrong."""

    row: int
    id: str | None
    label: Label
    suggested: Label
    confidence: float
    """The probability that the label is wrong."""


@dataclass(frozen=True)
class DuplicateGroup:
    rows: tuple[int, ...]
    ids: tuple[str | None, ...]
    labels: tuple[Label | None, ...]
    identical: bool
    """False where some are only near-duplicates."""
    conflict: bool
    """Whether their labels differ."""


@dataclass(frozen=True)
class Outlier:
    row: int
    id: str | None
    label: Label | None
    score: float
    """Its distance from its neighbours, as a multiple of the median row's."""


@dataclass(frozen=True)
class Leak:
    """A test row that is a copy or a near-copy of a training row."""

    row: int
    id: str | None
    training_row: int
    identical: bool


def in_full(label: Label | None) -> str | None:
    """A label as text. A number keeps all its digits, so that it can be found in the file."""
    return f"{label:,.12g}" if isinstance(label, float) else label
