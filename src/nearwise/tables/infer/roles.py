"""The column options, resolved against the training file."""

from nearwise.errors import InputError
from nearwise.formats.source import Source
from nearwise.options.columns import ColumnOptions
from nearwise.tables import naming


class Roles:
    """The columns that each option names. Where none names the label, the loader finds it and sets it."""

    def __init__(self, source: Source, options: ColumnOptions, *, input_follows: bool) -> None:
        def resolve(option: str) -> list[str]:
            given = getattr(options, option)
            references = [] if given is None else [given]
            if isinstance(given, tuple):
                references = naming.with_vectors(given, source.names)
            if input_follows and option in ("id", "keep"):
                return [name for one in references if (name := naming.find(one, source.names))]
            return [naming.require(option, one, source) for one in references]

        label, key, groups, time = (next(iter(resolve(o)), None) for o in ("label", "id", "groups", "time"))
        self.label, self.id = label or source.label, key or source.id
        self.groups, self.time = groups, time
        purposes = (self.id, "the ID"), (groups, "the groups"), (time, "the time")
        self.taken = dict.fromkeys(resolve("drop"), "left out by --drop")
        """The columns that can be neither the label nor features, each with the reason."""
        self.taken |= {name: why for name, why in purposes if name}
        if label in self.taken:
            raise InputError(f'"{label}" cannot be both the label and {self.taken[label]}. Choose one.')
        self.columns = set(resolve("columns"))
        self.keep = resolve("keep")
        self.categorical = set(resolve("categorical"))
        unchosen = [name for name in source.names if self.columns and name not in self.columns]
        self.apart = dict.fromkeys(unchosen, "not in --columns") | self.taken
        """The columns that are never features, each with the reason."""
        self.input_follows = input_follows
        """Whether an input is coming, for which `id`, `keep` or `image_size` may be meant."""
