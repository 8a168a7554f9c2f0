"""Keyword options, checked once for Python and the shell. Each may be given as the text typed in a shell."""

import csv
import math
import signal
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import fields
from difflib import get_close_matches
from functools import partial
from numbers import Integral
from typing import TYPE_CHECKING, Any, Literal, TypedDict, TypeVar, get_args

from nearwise.errors import InputError
from nearwise.models import registry
from nearwise.models.settings import MetricName
from nearwise.runtime.forking import require_polars

if TYPE_CHECKING:
    from _typeshed import DataclassInstance

Group = TypeVar("Group", bound="DataclassInstance")
Names = str | Sequence[str | int | float]

MODELS = tuple(registry.MODELS)
METRICS = get_args(MetricName)
MOST_IN_A_RANGE = 10_000


class RunKeywords(TypedDict, total=False):
    seed: int
    threads: int | None


class DataKeywords(RunKeywords, total=False):
    label: str | int
    labels: Any
    id: str | int
    keep: Names
    header: bool
    delimiter: str
    decimal: Literal[".", ","]
    encoding: str
    sheet: str | int
    image_size: str | tuple[int, int]
    classes: Names
    columns: Names
    drop: Names
    categorical: Names
    encode: Literal["auto", "alphabet"]
    groups: str | int
    time: str | int


class DistanceKeywords(TypedDict, total=False):
    metric: MetricName | Literal["auto"]
    scale: bool
    weights: Literal["uniform", "distance"]
    class_weight: Literal["balanced"] | None


class ValidationKeywords(TypedDict, total=False):
    folds: int | Literal["loo"]
    splits: int
    holdout: float


class DecisionKeywords(TypedDict, total=False):
    cutoff: float
    band: str | tuple[float, float]
    max_error: float | str | Mapping[Any, float]


class FitKeywords(DataKeywords, DistanceKeywords, DecisionKeywords, total=False):
    model: str
    k: int | Literal["auto"]
    score: Literal["error", "balanced", "auc"]


def flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _refuse(name: str, value: object, wanted: str) -> InputError:
    return InputError(f"{flag(name)} takes {wanted}, not {value!r}.")


def whole(
    name: str, value: object, *, least: int = 1, most: int = 2**31 - 1, words: Sequence[str] = ()
) -> Any:
    """A whole number, or one of `words`."""
    if isinstance(value, str) and value.strip().lower() in words:
        return value.strip().lower()
    wanted = " or ".join([f"a whole number from {least}", *words])
    if isinstance(value, bool) or not isinstance(value, str | Integral):
        raise _refuse(name, value, wanted)
    try:
        count = int(value)
    except ValueError:
        raise _refuse(name, value, wanted) from None
    if not least <= count <= most:
        raise _refuse(name, value, wanted if count < least else f"at most {most:,}")
    return count


def wholes(name: str, value: object, *, least: int = 1, words: Sequence[str] = ()) -> tuple[Any, ...]:
    """`3`, `1,3,5`, an inclusive range `1:15` or `1:15:2`, or an iterable; in order, without repeats."""
    found: list[Any] = []
    for part in value.split(",") if isinstance(value, str) else _each(value):
        if isinstance(part, str) and ":" in part:
            bounds = [whole(name, bound, least=least) for bound in part.split(":")]
            if len(bounds) > 3 or bounds[0] > bounds[1] or 0 in bounds[2:]:
                raise _refuse(name, value, "a range such as 1:15, or 1:15:2 for every second value")
            found += range(bounds[0], bounds[1] + 1, *bounds[2:])[: MOST_IN_A_RANGE + 1]
        else:
            found.append(whole(name, part, least=least, words=words))
        if len(found) > MOST_IN_A_RANGE:
            raise _refuse(name, value, f"at most {MOST_IN_A_RANGE:,} values")
    if not found:
        raise _refuse(name, value, "at least one value")
    return tuple(dict.fromkeys(found))


def number(name: str, value: Any) -> float:
    try:
        if math.isfinite(float(value)):
            return float(value)
    except (TypeError, ValueError):
        pass
    raise _refuse(name, value, "a number such as 4.5")


def fraction(name: str, value: Any) -> float:
    """Strictly between 0 and 1. `5%` is 0.05."""
    percent = isinstance(value, str) and value.endswith("%")
    share = number(name, value[:-1]) / 100 if percent else number(name, value)
    if not 0 < share < 1:
        raise _refuse(name, value, "a fraction between 0 and 1, such as 0.05 or 5%")
    return share


def choice(name: str, value: object, choices: Sequence[str]) -> Any:
    if not isinstance(value, str) or value.strip().lower() not in choices:
        raise _refuse(name, value, " or ".join(filter(None, [", ".join(choices[:-1]), choices[-1]])))
    return value.strip().lower()


def names(name: str, value: object) -> tuple[str, ...]:
    """An iterable, or text with commas between the names. A name that holds a comma goes in double quotes."""
    if isinstance(value, str):
        parts = [
            part.strip() for line in csv.reader(value.splitlines(), skipinitialspace=True) for part in line
        ]
    else:
        parts = list(map(str, _each(value)))
    if not any(parts):
        raise _refuse(name, value, "one or more names, such as a,b")
    return tuple(dict.fromkeys(filter(None, parts)))


def _each(value: object) -> Iterable[Any]:
    return value if isinstance(value, Iterable) else [value]


def _text(name: str, value: object) -> str:
    if not isinstance(value, str | Integral) or value == "":
        raise _refuse(name, value, "one name")
    return str(value)


def _switch(name: str, value: object) -> bool:
    if value not in (True, False):
        raise _refuse(name, value, "True or False")
    return bool(value)


def _band(name: str, value: object) -> tuple[float, float]:
    ends = [number(name, end) for end in (value.split(":") if isinstance(value, str) else _each(value))]
    if len(ends) != 2 or ends[0] >= ends[1]:
        raise _refuse(name, value, "a lower and a higher end, such as 4:5")
    return ends[0], ends[1]


def _max_error(name: str, value: object) -> tuple[tuple[str | None, float], ...]:
    """Pairs of class and rate, from `0.01`, `e=0.001`, several of those, or a mapping."""
    rates = value
    if not isinstance(rates, Mapping):
        parts = [part.rpartition("=") for part in names(name, value)]
        rates = {label.strip() or None: rate for label, _, rate in parts}
    return tuple(
        (label if label is None else str(label), fraction(name, rate)) for label, rate in rates.items()
    )


_CHECKS: dict[str, Callable[[str, Any], Any]] = {
    **dict.fromkeys(["label", "id", "sheet", "groups", "time", "delimiter", "encoding"], _text),
    **dict.fromkeys(["keep", "classes", "columns", "drop", "categorical"], names),
    **dict.fromkeys(["header", "scale"], _switch),
    **dict.fromkeys(
        ["labels", "decimal", "image_size", "encode"], lambda _name, value: value
    ),  # the readers check these
    "model": partial(choice, choices=("auto", *MODELS)),
    "k": partial(whole, words=("auto",)),
    "metric": partial(choice, choices=("auto", *METRICS)),
    "weights": partial(choice, choices=("uniform", "distance")),
    "class_weight": partial(choice, choices=("balanced",)),
    "score": partial(choice, choices=("error", "balanced", "auc")),
    "method": partial(choice, choices=("chi2", "counts")),
    "cutoff": number,
    "band": _band,
    "max_error": _max_error,
    "folds": partial(whole, least=2, words=("loo",)),
    "splits": whole,
    "holdout": fraction,
    "seed": partial(whole, least=0, most=2**32 - 1),
    "threads": whole,
}


class Options(dict[str, Any]):
    """The checked values of the options that were given. None means not given."""

    def __init__(self, given: Mapping[str, Any], allowed: type) -> None:
        """`allowed` is the TypedDict of the calling function's keywords."""
        known = allowed.__annotations__
        for name in given.keys() - known.keys():
            hint = "".join(f" Did you mean {near!r}?" for near in get_close_matches(name, known, 1))
            raise TypeError(f"There is no option {name!r}.{hint}")
        super().__init__(
            {name: _CHECKS[name](name, value) for name, value in given.items() if value is not None}
        )

    def as_(self, group: type[Group]) -> Group:
        """Fill a dataclass, such as `Settings`, from the options named like its fields."""
        return group(**{field.name: self[field.name] for field in fields(group) if field.name in self})

    @contextmanager
    def running(self, *, polars: bool = True) -> Iterator[None]:
        """Hold our threads, and those of BLAS and OpenMP, to the `threads` option.

        `polars` says whether the work may need Polars' threads.
        """
        if polars:
            require_polars()
        if hasattr(signal, "siginterrupt"):
            # Importing Polars makes the system resume a wait after Ctrl-C, such as one for a pipe.
            signal.siginterrupt(signal.SIGINT, True)
        with ExitStack() as stack:
            if "threads" in self:
                from threadpoolctl import threadpool_limits

                from nearwise.runtime.pool import thread_count, threads

                stack.enter_context(threads(self["threads"]))
                stack.enter_context(threadpool_limits(thread_count()))
            yield
