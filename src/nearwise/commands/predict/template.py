"""Answers in the form of a competition's sample submission."""

import re
from dataclasses import dataclass, replace
from typing import Self

import polars as pl

from nearwise import progress
from nearwise.commands.predict.options import AnswerOptions, PredictOptions
from nearwise.errors import InputError
from nearwise.formats import cells
from nearwise.formats.opening import open_source
from nearwise.formats.table import Table
from nearwise.options.files import ReadOptions
from nearwise.progress import option
from nearwise.tables.labels import class_position
from nearwise.tables.naming import listing
from nearwise.tables.recipe import Recipe
from nearwise.tables.spelling import by_value, positions
from nearwise.wording import counted

_YES = ("true", "yes", "y", "t")


@dataclass(frozen=True, eq=False)
class Template:
    """A sample submission: its IDs, and what goes into each of its other columns."""

    name: str
    table: Table
    key: str
    """The column of IDs."""
    sources: dict[str, int | None]
    """For each other column, the class whose probability it takes, or None if it takes the answer."""

    @classmethod
    def of(cls, options: PredictOptions, recipe: Recipe) -> Self | None:
        if options.template is None:
            return None
        source = open_source(options.template, ReadOptions(header=True, footer=False))
        table = source.read(frozenset(source.names))
        named = [name for wanted in (options.table.id, recipe.id) for name in table.names if name == wanted]
        key = (named or [name for name in table.names if name != recipe.label] or table.names)[0]
        if not (others := [name for name in table.names if name != key]):
            raise InputError(f"{source.name} has one column. A template has IDs, and a column to fill in.")
        if len(others) > 1:
            return cls(source.name, table, key, _each_class(source.name, others, recipe))
        (name,), classes = others, recipe.classes
        if not classes or not (options.answers.proba or _holds_probabilities(table, name, classes)):
            return cls(source.name, table, key, {name: None})
        if (positive := options.decision.positive) is not None:
            place: int | None = class_position(classes, positive)
        elif name == recipe.label or (place := _class_named(name, classes)) is None:
            place = _presumed(source.name, classes)
        return cls(source.name, table, key, {name: place})

    def options(self, asked: PredictOptions, recipe: Recipe) -> PredictOptions:
        """The options under which `predict` gives the columns that `filled` needs."""
        key = asked.table.id or (self.key if self.key in recipe.names else None)
        answers = AnswerOptions(proba=None not in self.sources.values())
        return replace(asked, answers=answers, table=replace(asked.table, id=key, likely_id=self.key))

    def filled(self, answers: pl.DataFrame, classes: tuple[str, ...]) -> pl.DataFrame:
        """The template, filled from `answers`: row names, then labels, and last any probabilities."""
        ids, places = self.table.text(self.key), self._places(answers.to_series())
        columns = {self.key: ids}
        for name, source in self.sources.items():
            columns[name] = answers.to_series(1 if source is None else source - len(classes)).gather(places)
            if source is not None and len(self.sources) == 1:
                progress.note(f'"{name}" holds the probability of "{classes[source]}".')
        return pl.DataFrame({name: columns[name] for name in self.table.names})

    def _places(self, names: pl.Series) -> list[int]:
        """For each row of the template, the input's row of that ID. Row numbers may start at 0 or 1."""
        ids = [by_value(text) or text for text in self.table.text(self.key)]
        if names.dtype.is_integer() and "0" in ids:
            names -= 1
        own = [by_value(text) or text for text in names.cast(pl.String).fill_null("")]
        places, wanted = dict(zip(own, range(len(own)), strict=True)), set(ids)
        remedy = f"{option('id')} names the input's column of IDs."
        if len(places) < len(own):
            repeated = dict.fromkeys(text for at, text in enumerate(own) if places[text] != at)
            raise InputError(f"The input has more than one row with the ID {listing(repeated, 4)}. {remedy}")
        for lacking, holder, other in (
            ([text for text in ids if text not in places], self.name, "the input"),
            ([text for text in own if text not in wanted], "The input", self.name),
        ):
            if lacking:
                some = f"{counted(len(lacking), 'ID')} that {other} lacks: {listing(lacking, 4)}"
                raise InputError(f"{holder} has {some}. {remedy}")
        return [places[text] for text in ids]


def _holds_probabilities(table: Table, name: str, classes: tuple[str, ...]) -> bool:
    """Whether a column holds numbers from 0 to 1 that are not classes: 0 is a label, but 0.0 is not."""
    texts = table.distinct(name)[0]
    values = cells.to_numbers(texts, table.decimal)[0]
    if not ((values >= 0) & (values <= 1)).all():
        return False
    fractions = texts.str.contains("[.,]").any() and not set(texts) <= set(classes)
    return len(classes) == 2 and (fractions or None in positions(texts, classes))


def _class_named(heading: str, classes: tuple[str, ...]) -> int | None:
    """The class that a heading such as "Class_3" or "p_not_fraud" ends in. The longest ending counts."""
    starts = [0, *(match.end() for match in re.finditer(r"[\W_]|(?<=\D)(?=\d)", heading))]
    endings, names = [_spaced(heading[at:]) for at in starts], tuple(map(_spaced, classes))
    return next((place for place in positions(endings, names) if place is not None), None)


def _spaced(name: str) -> str:
    """A heading cannot always hold a space, so any mark between two words counts as one."""
    return re.sub(r"(?<=\w)[\s_.-]+(?=[^\W\d])", " ", name)


def _each_class(name: str, headings: list[str], recipe: Recipe) -> dict[str, int | None]:
    places = {heading: _class_named(heading, recipe.classes) for heading in headings}
    if (
        None in places.values()
        or len(set(places.values())) != len(headings)
        or len(headings) != len(recipe.classes)
    ):
        wanted = f"or one for each class ({listing(recipe.classes)})" if recipe.classes else "for the number"
        raise InputError(
            f"{name} has the columns {listing(headings)} beside its IDs. It needs one column {wanted}."
        )
    return places


def _presumed(name: str, classes: tuple[str, ...]) -> int:
    """The class that one column of probabilities stands for: 1 of 0 and 1, or yes of no and yes."""
    yes = [place for place, label in enumerate(classes) if label.lower() in _YES]
    if len(classes) == 2 and (yes or all(map(by_value, classes))):
        return yes[0] if yes else 1
    raise InputError(f"{name} asks for one probability. Say of which class with {option('positive')}.")
