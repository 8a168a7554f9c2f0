"""How an option is declared: as a field of a frozen dataclass, annotated with its parser and its help.

The shell's flags, the Python function's keywords and the server's parameters are all made from that field.
A field whose type is itself an `Options` class brings in that group's options.
"""

import inspect
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import MISSING, dataclass, fields
from functools import cache
from typing import Annotated, Any, ClassVar, Self, TypeVar, get_args, get_origin

from nearwise import progress
from nearwise.errors import InputError
from nearwise.options.parsers import Parser, Wanted, choice
from nearwise.wording import suggestion

Function = TypeVar("Function", bound=Callable[..., object])


@dataclass(frozen=True)
class Option:
    parse: Parser
    metavar: str
    """What stands for the value in `--help`. A switch has none."""
    help: str
    """A `name` in backticks is another option, and is spelt as the reader would give it."""
    flags: Sequence[str] | None = None
    """The shell's spellings, if not just the name with hyphens. An option for Python alone has none."""
    section: str | None = None
    """Its heading in `--help`, if not its group's."""
    repeated: bool = False
    """In a shell it may be given several times, and the values are joined by commas."""
    required: bool = False
    """A shell must give it, as the result would otherwise be lost."""
    write: Callable[[Any], str] | None = None
    """From a parsed value back to the text typed in a shell, if that is not a plain value or list."""

    def explained(self, spell: Callable[[str], str]) -> str:
        """The help, with the options that it names spelt by `spell`."""
        return re.sub(r"`(\w+)`", lambda match: spell(match[1]), self.help)


def one_of(words: object, help: str, section: str | None = None) -> Option:
    """An option that takes one of the words of a `Literal` type."""
    return Option(choice(*get_args(words)), "|".join(get_args(words)), help, section=section)


@dataclass(frozen=True)
class Without:
    """Annotates a group of which a command does not offer these options."""

    names: Sequence[str]


@dataclass(frozen=True)
class Declared:
    """An option, with what its field and its group say of it."""

    option: Option
    type: object
    default: object
    section: str


def _annotated(annotation: object) -> tuple[object, object]:
    """The type in `Annotated[type, note]`, and the note, if there is one."""
    kind, note = get_args(annotation) if get_origin(annotation) is Annotated else (annotation, None)
    return kind, note


@dataclass(frozen=True)
class Options:
    """A group of options. `parse` checks each value; `__post_init__` is the place to check them together."""

    section: ClassVar[str] = "Options"

    @classmethod
    @cache
    def declared(cls) -> dict[str, Declared]:
        """Every option of this group and of the groups within it, by its Python keyword."""
        found = {}
        for field in fields(cls):
            kind, note = _annotated(field.type)
            if isinstance(note, Option):
                default = None if field.default is MISSING else field.default
                found[field.name] = Declared(note, kind, default, note.section or cls.section)
        for _, group, offered in cls._groups():
            found |= {name: group.declared()[name] for name in offered if name not in found}
        return found

    @classmethod
    @cache
    def _groups(cls) -> list[tuple[str, type["Options"], list[str]]]:
        """The field, the class and the offered options of each group within this one."""
        groups = []
        for field in fields(cls):
            kind, note = _annotated(field.type)
            if isinstance(kind, type) and issubclass(kind, Options):
                left_out = note.names if isinstance(note, Without) else ()
                groups.append((field.name, kind, [name for name in kind.declared() if name not in left_out]))
        return groups

    @classmethod
    def parse(cls, given: Mapping[str, object]) -> Self:
        """Check values as a user gave them. None is the same as leaving an option out."""
        values = cls.parse_each(given)
        return cls._of(values | {"given": tuple(values)})  # for the field of `CommandOptions`

    @classmethod
    def parse_each(cls, given: Mapping[str, object]) -> dict[str, Any]:
        """Each value as parsed, by its keyword, without checking them together."""
        declared, values = cls.declared(), {}
        for name, value in given.items():
            if name not in declared:
                raise TypeError(f"There is no option {name!r}.{suggestion(name, declared)}")
            try:
                if value is not None:
                    values[name] = declared[name].option.parse(value)
            except Wanted as wanted:
                raise InputError(f"{progress.option(name)} takes {wanted}, not {value!r}.") from None
        return values

    @classmethod
    def _of(cls, values: Mapping[str, object]) -> Self:
        groups = {
            field: group._of({name: values[name] for name in offered if name in values})
            for field, group, offered in cls._groups()
        }
        own = {field.name: values[field.name] for field in fields(cls) if field.name in values}
        return cls(**own | groups)

    def values(self) -> dict[str, Any]:
        """Each option's value by its keyword, whichever group holds it."""
        nested = {
            name: value
            for field, _, offered in self._groups()
            for name, value in getattr(self, field).values().items()
            if name in offered
        }
        return {name: nested[name] if name in nested else getattr(self, name) for name in self.declared()}


@dataclass(frozen=True, kw_only=True)
class CommandOptions(Options):
    """All the options of one command."""

    command: ClassVar[str]
    given: Sequence[str] = ()
    """The options that the user gave, even if only to repeat a default."""

    def as_given(self) -> dict[str, Any]:
        values = self.values()
        return {name: values[name] for name in self.given}

    def refuse(self, group: type[Options], cause: str) -> None:
        """Refuse any option of `group` that was given, but for those that only say how to run."""
        for name in self.given:
            if name in group.declared() and group.declared()[name].section != "Running":
                raise InputError(f"{progress.option(name)} {cause}")

    @classmethod
    def documents(cls, function: Function) -> Function:
        """Show these options in the signature and the docstring of a function that takes them as keywords."""
        signature = inspect.signature(function)
        own = [each for each in signature.parameters.values() if each.kind != each.VAR_KEYWORD]
        keywords = [
            inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None)
            for name in cls.declared()
            if name not in signature.parameters
        ]
        vars(function)["__signature__"] = signature.replace(parameters=[*own, *keywords])
        lines = [inspect.cleandoc(function.__doc__ or "")]
        for name, declared in cls.declared().items():
            lines.append(f"{name} : {declared.option.metavar or 'True or False'}")
            lines.append("    " + declared.option.explained("{}=".format))
        function.__doc__ = "\n".join(lines)
        return function
