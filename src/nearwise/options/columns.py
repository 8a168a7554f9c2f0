"""What the user says about the columns."""

from dataclasses import dataclass
from typing import Annotated, Literal

from nearwise.errors import InputError
from nearwise.options.declaration import Option, Options, one_of
from nearwise.options.parsers import anything, name, names
from nearwise.progress import option

Names = tuple[str, ...]
Task = Literal["auto", "classify", "regress"]
Encode = Literal["auto", "alphabet"]


@dataclass(frozen=True, eq=False)
class ColumnOptions(Options):
    """A column is given by its name or its position from 1."""

    section = "Columns"

    label: Annotated[str | None, Option(name, "NAME|N", "The label, by name or position from 1.")] = None
    labels: Annotated[object, Option(anything, "FILE", "The labels of an array that holds none.")] = None
    task: Annotated[
        Task, one_of(Task, "Whether the label holds classes or numbers. Default: told from its values.")
    ] = "auto"
    id: Annotated[str | None, Option(name, "COLUMN", "The column that names the rows.")] = None
    keep: Annotated[Names, Option(names, "A,B", "Copy these columns of the input to the output.")] = ()
    classes: Annotated[Names, Option(names, "A,B", "Keep only rows of these classes, in every file.")] = ()
    columns: Annotated[Names, Option(names, "A,B", "Use only these columns.")] = ()
    drop: Annotated[Names, Option(names, "A,B", "Leave these columns out.")] = ()
    categorical: Annotated[Names, Option(names, "A,B", "Treat these columns' numbers as categories.")] = ()
    encode: Annotated[
        Encode, one_of(Encode, "alphabet turns one-letter codes into 1..26, other marks into 0.")
    ] = "auto"
    groups: Annotated[
        str | None, Option(name, "COLUMN", "Validate by holding out whole groups.", section="Validation")
    ] = None
    time: Annotated[
        str | None,
        Option(name, "COLUMN", "Validate by letting the past predict the future.", section="Validation"),
    ] = None
    likely_id: str | None = None
    """Not an option: the name of a column that, if an input has it, names its rows."""

    def __post_init__(self) -> None:
        if self.label is not None and self.labels is not None:
            raise InputError(f"Give {option('label')} or {option('labels')}, not both.")
