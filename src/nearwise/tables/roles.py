"""The column options, resolved against the training file."""

from dataclasses import dataclass

from nearwise.errors import InputError
from nearwise.formats.source import Source
from nearwise.tables import naming
from nearwise.tables.options import ColumnOptions


@dataclass(frozen=True)
class Roles:
    label: str | None
    id: str | None
    groups: str | None
    time: str | None
    keep: list[str]
    columns: frozenset[str]
    categorical: frozenset[str]
    apart: dict[str, str]
    """The columns that are never features, each with the reason."""

    @staticmethod
    def of(source: Source, options: ColumnOptions, *, lenient: bool) -> "Roles":
        """With `lenient`, --id and --keep may name columns that only a later file has."""

        def resolve(option: str) -> list[str]:
            given = getattr(options, option)
            references = given if isinstance(given, tuple) else [] if given is None else [given]
            if lenient and option in ("id", "keep"):
                return [name for one in references if (name := naming.find(one, source.names))]
            return [naming.require(option, one, source) for one in references]

        label, key, groups, time = (next(iter(resolve(o)), None) for o in ("label", "id", "groups", "time"))
        key = key or source.id
        apart = dict.fromkeys(resolve("drop"), "left out by --drop")
        apart |= {
            name: why for name, why in ((key, "the ID"), (groups, "the groups"), (time, "the time")) if name
        }
        if label in apart:
            raise InputError(f'"{label}" cannot be both the label and {apart[label]}. Choose one.')
        columns, categorical = frozenset(resolve("columns")), frozenset(resolve("categorical"))
        return Roles(label, key, groups, time, resolve("keep"), columns, categorical, apart)

    @property
    def as_typed(self) -> list[str | None]:
        """The columns whose spelling matters."""
        return [self.label, self.id, self.groups, self.time, *self.keep, *self.categorical]
