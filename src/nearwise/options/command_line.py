"""Options written back as the command that would give them."""

import csv
import io
import os
import shlex
from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

from nearwise.options.keywords import flag

_SOURCES = ("labels", "test")


def command_line(verb: str, data: Any, options: Mapping[str, Any], output: str | None = None) -> str:
    """A shell command or, where something is only in memory, a Python call that names it."""
    sources = data if isinstance(data, list) else [data]
    typed = {name: _typed(name, value) for name, value in options.items()}
    on_disk = all(map(_is_path, sources))
    if on_disk and None not in typed.values():
        words = ["nearwise", verb, *map(os.fspath, sources)]
        for name, value in options.items():
            words += (
                [flag(name if value else f"no_{name}")]
                if isinstance(value, bool)
                else [flag(name), typed[name]]
            )
        return shlex.join([*words, "-o", output] if output else words)
    arguments = [repr(os.fspath(sources[0])) if on_disk and len(sources) == 1 else "data"]
    for name, value in options.items():
        shown = (
            name if typed[name] is None else repr(value if isinstance(value, int | float) else typed[name])
        )
        arguments.append(f"{name}={shown}")
    return f"nearwise.{verb}({', '.join(arguments + [f'output={output!r}'] * bool(output))})"


def _is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)


def _typed(name: str, value: Any) -> Any:
    """An option's value as it is typed in a shell; None for an array, a frame or an estimator."""
    if _is_path(value):
        return os.fspath(value)
    if isinstance(value, Real):
        return str(value).removesuffix(".0")
    if name in _SOURCES or not isinstance(value, Sequence):
        return None
    if name in ("band", "image_size"):
        return (":" if name == "band" else "x").join(map(str, value))
    if name == "max_error":
        value = [rate if label is None else f"{label}={rate}" for label, rate in dict(value).items()]
    if not all(isinstance(item, str | Real) for item in value):
        return None
    line = io.StringIO()
    csv.writer(line, lineterminator="").writerow(value)
    return line.getvalue()
