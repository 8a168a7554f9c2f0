"""The decisions made on the training file, to be applied to inputs."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Literal

from nearwise.errors import InputError
from nearwise.tables import dates
from nearwise.tables.features import Column


@dataclass(frozen=True)
class ColumnSpec:
    """How one column is used. `why` gives the reason where it is left out or treated unusually."""

    name: str
    kind: Literal["number", "category", "ignored"] = "number"
    why: str = ""
    categories: tuple[str, ...] = ()
    reading: str = ""
    """How cells that are not digits become numbers: "alphabet", or the format of a date."""
    text: bool = False
    """Whether its words go to the models that read text. `kind` says what the others get."""
    first_year: int = 0
    """For a date, the start of the hundred years that a two-digit year falls in."""
    clock: str = ""
    """For times, which of `dates.CLOCKS` they follow, if either."""


@dataclass(frozen=True)
class Recipe:
    specs: tuple[ColumnSpec, ...]
    """A spec for every column but the label. A model file calls them "treatments"."""
    names: tuple[str, ...]
    """The training file's columns in order, for matching a file by position."""
    named: bool = True
    label: str | None = None
    classes: tuple[str, ...] = ()
    id: str | None = None
    image: tuple[int, int] | None = None
    decimal: str | None = None
    """The training file's decimal mark, if it showed one."""
    task: str = "classify"
    """Or "regress", where the label is a number and there are no `classes`."""

    @cached_property
    def used(self) -> tuple[ColumnSpec, ...]:
        return tuple(spec for spec in self.specs if spec.kind != "ignored")

    @cached_property
    def columns(self) -> tuple[Column, ...]:
        return tuple(
            Column(used.name, "category", used.categories)
            if used.kind == "category"
            else Column(used.name, date=used.reading in dates.FORMATS)
            for used in self.used
        )

    @cached_property
    def texts(self) -> tuple[str, ...]:
        return tuple(spec.name for spec in self.specs if spec.text)

    @property
    def label_title(self) -> str:
        """The heading over predicted labels."""
        return self.label if self.label and self.named and not self.image else "Label"

    def to_json(self) -> dict[str, Any]:
        document = {field.name: getattr(self, field.name) for field in fields(self)[1:]}
        specs = [{key: value for key, value in vars(one).items() if value} for one in self.specs]
        return {"treatments": specs} | document

    @staticmethod
    def from_json(document: Any) -> "Recipe":
        """Read a model file's recipe, which may be damaged."""
        try:
            specs = tuple(ColumnSpec(**_with_tuples(one)) for one in document["treatments"])
            recipe = Recipe(specs, **{k: v for k, v in _with_tuples(document).items() if k != "treatments"})
            sound = _is_sound(recipe)
        except (AttributeError, KeyError, TypeError, ValueError):
            sound = False
        if not sound:
            raise InputError("Its record of the columns is damaged.")
        return recipe


def _with_tuples(document: dict[str, Any]) -> dict[str, Any]:
    return {key: tuple(value) if isinstance(value, list) else value for key, value in document.items()}


def _is_sound(recipe: Recipe) -> bool:
    roles = tuple(name for name in (recipe.label, recipe.id) if name is not None)
    treated = tuple(one.name for one in recipe.specs)
    lists = [recipe.names, recipe.classes, treated, *(one.categories for one in recipe.specs)]
    texts = [*roles, *(one.why for one in recipe.specs), *(text for texts in lists for text in texts)]
    sides = (1, len(recipe.used)) if recipe.image is None else recipe.image
    return (
        all(type(text) is str and text.encode() is not None for text in texts)
        and all(type(texts) is tuple and len(set(texts)) == len(texts) for texts in lists)
        and all(one.kind in ("number", "category", "ignored") for one in recipe.specs)
        and all(one.reading in ("", "alphabet", *dates.FORMATS) for one in recipe.specs)
        and {*recipe.texts, *(one.name for one in recipe.used)} <= set(recipe.names) - {recipe.label}
        and all(type(one.text) is bool for one in recipe.specs)
        and all(type(one.first_year) is int and 0 <= one.first_year <= 9999 for one in recipe.specs)
        and all(one.clock in ("", *dates.CLOCKS) for one in recipe.specs)
        and recipe.decimal in (None, ".", ",")
        and recipe.task in ("classify", "regress")
        and type(recipe.named) is bool
        and [type(side) for side in sides] == [int, int]
        and min(sides) > 0
        and sides[0] * sides[1] == len(recipe.used)
    )
