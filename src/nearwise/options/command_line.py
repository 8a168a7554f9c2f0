"""Options written back as the command that would give them."""

import os
import re
import shlex
import sys
from collections.abc import Mapping
from numbers import Real

from nearwise.options.declaration import CommandOptions, Option, Options
from nearwise.options.parsers import anything, joined


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def quoted(word: str) -> str:
    """A word as this system's shell takes it. To cmd.exe, a single quote is a letter like any other."""
    if sys.platform != "win32":
        return shlex.quote(word)
    if re.fullmatch(r"[\w+=:,./\\-]+", word):
        return word
    # A quote is doubled, and so are the backslashes that stand before one.
    return '"' + re.sub(r'(\\+)(?="|\Z)', r"\1\1", word).replace('"', '""') + '"'


def shell_words(options: type[Options], name: str, value: object) -> list[str]:
    """An option's flag, and its value unless that is None. A switch says its value by its flag."""
    if isinstance(value, bool):
        return [flag(name if value else f"no_{name}")]
    declared = options.declared().get(name)
    spellings = (declared and declared.option.flags) or [flag(name)]
    first = spellings[0].partition("/")[0]
    return [first] if value is None else [first, str(value)]


def command_line(command: type[CommandOptions], data: object, values: Mapping[str, object]) -> str:
    """A shell command or, where something is only in memory, a Python call that names it.

    `values` are parsed values by keyword. Those that the command does not take are left out.
    """
    declared = command.declared()
    typed = {
        name: _typed(declared[name].option, value)
        for name, value in values.items()
        # A switch that is off by default has no flag for turning it off.
        if name in declared and value is not None and not (value is False and declared[name].default is False)
    }
    sources = data if isinstance(data, list) else [data]
    paths = [os.fspath(source) for source in sources if isinstance(source, str | os.PathLike)]
    if len(paths) == len(sources) and None not in typed.values():
        words = ["nearwise", command.command, *paths]
        for name, text in typed.items():
            words += shell_words(command, name, text)
        return " ".join(map(quoted, words))
    arguments = [repr(paths[0]) if len(paths) == len(sources) == 1 else "data"]
    for name, text in typed.items():
        value = values[name]
        if isinstance(value, tuple) and len(value) == 1:
            (value,) = value
        written = repr(value if isinstance(value, Real) else text)
        arguments.append(f"{name}={name if text is None else written}")
    return f"nearwise.{command.command}({', '.join(arguments)})"


def _typed(option: Option, value: object) -> str | bool | None:
    """A value as it is typed in a shell, or a switch as it is. None for an array, a frame or an estimator."""
    if isinstance(value, bool):
        return value
    if option.write:
        return option.write(value)
    if isinstance(value, str | os.PathLike):
        return str(os.fspath(value))
    if isinstance(value, Real):
        return str(value).removesuffix(".0")
    if option.parse is anything or not isinstance(value, tuple | list):
        return None
    return joined(value) if all(isinstance(item, str | Real) for item in value) else None
