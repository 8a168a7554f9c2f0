"""Options written back as the command that would give them."""

import os
import re
import shlex
import sys
from collections.abc import Mapping
from numbers import Real

from nearwise.options.declaration import CommandOptions, Option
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


def command_line(command: type[CommandOptions], data: object, values: Mapping[str, object]) -> str:
    """A shell command or, where something is only in memory, a Python call that names it.

    `values` are parsed values by keyword. Those that the command does not take are left out.
    """
    declared = command.declared()
    typed = {
        name: _typed(declared[name].option, value)
        for name, value in values.items()
        if name in declared and value is not None and not _is_off(value, declared[name].default)
    }
    sources = data if isinstance(data, list) else [data]
    paths = [os.fspath(source) for source in sources if isinstance(source, str | os.PathLike)]
    if len(paths) == len(sources) and None not in typed.values():
        words = ["nearwise", command.command, *paths]
        for name, text in typed.items():
            if isinstance(values[name], bool):
                words.append(flag(name if values[name] else f"no_{name}"))
            else:
                words += [(declared[name].option.flags or [flag(name)])[0], str(text)]
        return " ".join(map(quoted, words))
    arguments = [repr(paths[0]) if len(paths) == len(sources) == 1 else "data"]
    for name, text in typed.items():
        value = values[name]
        if isinstance(value, tuple) and len(value) == 1:
            (value,) = value
        arguments.append(
            f"{name}={name if text is None else repr(value if isinstance(value, Real) else text)}"
        )
    return f"nearwise.{command.command}({', '.join(arguments)})"


def _is_off(value: object, default: object) -> bool:
    """A switch that is off by default has no flag for turning it off."""
    return value is False and default is False


def _typed(option: Option, value: object) -> str | None:
    """A value as it is typed in a shell; None for an array, a frame or an estimator."""
    if option.write:
        return option.write(value)
    if isinstance(value, str | os.PathLike):
        return str(os.fspath(value))
    if isinstance(value, Real):
        return str(value).removesuffix(".0")
    if option.parse is anything or not isinstance(value, tuple | list):
        return None
    return joined(value) if all(isinstance(item, str | Real) for item in value) else None
