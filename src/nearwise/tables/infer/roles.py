"""The column options, resolved against the training file."""

from dataclasses import dataclass

from nearwise.errors import InputError
from nearwise.formats.source import Source
from nearwise.options.columns import ColumnOptions
from nearwise.tables import naming


@dataclass(frozen=True)
class Roles:
    label: str | None
    id: str | None
    groups: str | None
    time: str | None
    keep: list[str]
    columns: frozenset[str]
    categorical: frozenset[str]
    taken: frozenset[str]
    """The columns that cannot be the label."""
    apart: dict[str, str]
    """The columns that are never features, each with the reason."""
    alphabet: bool
    lenient: bool
    """Whether an input is coming, for which `id`, `keep` or `image_size` may be meant."""
    keeps_constants: bool = False
    """Whether a number that never varies is used. It tells no classes apart, but is part of a distance."""
    reads_text: bool = False
    """Whether a model that reads free text is to see the rows."""

    @staticmethod
    def of(source: Source, options: ColumnOptions, *, lenient: bool) -> "Roles":
        def resolve(option: str) -> list[str]:
            given = getattr(options, option)
            references = [] if given is None else [given]
            if isinstance(given, tuple):
                references = naming.with_vectors(given, source.names)
            if lenient and option in ("id", "keep"):
                return [name for one in references if (name := naming.find(one, source.names))]
            return [naming.require(option, one, source) for one in references]

        label, key, groups, time = (next(iter(resolve(o)), None) for o in ("label", "id", "groups", "time"))
        key = key or source.id
        apart = dict.fromkeys(resolve("drop"), "left out by --drop")
        purposes = (key, "the ID"), (groups, "the groups"), (time, "the time")
        apart |= {name: why for name, why in purposes if name}
        if label in apart:
            raise InputError(f'"{label}" cannot be both the label and {apart[label]}. Choose one.')
        columns = frozenset(resolve("columns"))
        unchosen = {name: "not in --columns" for name in source.names if columns and name not in columns}
        return Roles(
            label=label or source.label,
            id=key,
            groups=groups,
            time=time,
            keep=resolve("keep"),
            columns=columns,
            categorical=frozenset(resolve("categorical")),
            taken=frozenset(apart),
            apart=unchosen | apart,
            alphabet=options.encode == "alphabet",
            lenient=lenient,
        )

    @property
    def as_typed(self) -> list[str]:
        """The columns whose spelling matters."""
        return [*filter(None, [self.label, self.id, self.groups, self.time]), *self.keep, *self.categorical]
