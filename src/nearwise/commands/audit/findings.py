"""The four kinds of finding. A `row` is a number in its file, from 1, and `id` is its ID if there is one."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Suspect:
    """A row whose label is probably wrong."""

    row: int
    id: str | None
    label: str
    suggested: str
    confidence: float
    """The model's probability that the row is not of its label's class."""


@dataclass(frozen=True)
class DuplicateGroup:
    rows: tuple[int, ...]
    ids: tuple[str | None, ...]
    labels: tuple[str, ...]
    identical: bool
    """False where some are only near-duplicates."""
    conflict: bool
    """Whether their labels differ."""


@dataclass(frozen=True)
class Outlier:
    row: int
    id: str | None
    label: str
    score: float
    """How many times as far from its neighbours as the median row."""


@dataclass(frozen=True)
class Leak:
    """A test row that is a copy or a near-copy of a training row."""

    row: int
    id: str | None
    training_row: int
    identical: bool
