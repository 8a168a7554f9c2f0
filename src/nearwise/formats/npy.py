"""NumPy's .npy files, and the .npz archives of them."""

import math
import re
from tokenize import TokenError

import numpy as np

from nearwise import progress
from nearwise.errors import InputError
from nearwise.formats import arrays
from nearwise.formats.container import Container
from nearwise.formats.data_file import DataFile
from nearwise.formats.matrices import Matrix
from nearwise.formats.source import Source


def recognises(file: DataFile) -> bool:
    return _is_npz(file.container) or file.magic.startswith(b"\x93NUMPY")


def open_file(file: DataFile) -> Source:
    """Of an archive, open the one array of rows, or the one named for its split, with its labels if any."""
    container = file.container
    if not _is_npz(container):
        return arrays.open_mapped(container.unpacked(), _mapped, None)
    files = {member.removesuffix(".npy"): container.unpacked(member) for member in container.members}
    shapes = {name: _mapped(member).shape for name, member in files.items()}
    tables = [name for name, shape in shapes.items() if math.prod(shape[1:]) > 1] or list(files)
    if file.options.sheet is not None:
        tables = [name for name in files if name == str(file.options.sheet)]
    elif len(tables) > 1:
        tables = [name for name in tables if ("test" if file.expected.is_input else "train") in name.lower()]
    if len(tables) != 1:
        way_out = f"Choose one with {progress.option('sheet')}."
        raise InputError(f"{container.name} holds the arrays {', '.join(files)}. {way_out}")
    rows = shapes[tables[0]][:1]
    lists = [name for name, shape in shapes.items() if name != tables[0] and shape in (rows, (*rows, 1))]
    # Labels are those of the table's own split, or else those that name no split.
    own = [name for name in lists if _split(name) == _split(tables[0])]
    lists = own or [name for name in lists if not _split(name) or not _split(tables[0])]
    lists = [name for name in lists if re.search("(?i)^y|label|class|target", name)] or lists
    labels = arrays.label_column(container.name, _mapped(files[lists[0]])) if len(lists) == 1 else None
    return arrays.open_mapped(files[tables[0]], _mapped, labels)


def _split(name: str) -> list[str]:
    """The words and numbers of an array's name that say which rows it holds. NumPy's own arr_0 has none."""
    return re.findall(r"train|test|val(?!ue)|dev|extra|(?<!arr_)\d+", name.lower())


def _is_npz(container: Container) -> bool:
    return bool(container.members) and all(member.endswith(".npy") for member in container.members)


def _mapped(container: Container) -> Matrix:
    try:
        return np.asarray(np.lib.format.open_memmap(container.path, mode="r"))
    except (ValueError, TypeError, OverflowError, SyntaxError, TokenError, OSError) as error:
        raise arrays.unsound(container, error) from error
