"""Arrays that are mapped from a file: NumPy's .npy, the .npz archives of those, and MNIST's idx."""

import math
import re
import struct
from functools import partial
from pathlib import Path
from tokenize import TokenError

import numpy as np

from nearwise import progress
from nearwise.errors import InputError
from nearwise.formats import arrays, values
from nearwise.formats.container import Container
from nearwise.formats.data_file import DataFile
from nearwise.formats.matrices import Matrix
from nearwise.formats.source import Source

_IDX_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}


def recognises(file: DataFile) -> bool:
    return _is_npz(file.container) or file.magic.startswith(b"\x93NUMPY") or _is_idx(file.magic)


def open_file(file: DataFile) -> Source:
    if _is_npz(file.container):
        rows, label_file = _choose_arrays(file)
    else:
        rows, label_file = file.container.unpacked(), _labels_beside(file) if _is_idx(file.magic) else None
    labels = arrays.label_column(label_file.name, _mapped(label_file)) if label_file else None
    if (array := _mapped(rows)).dtype.kind not in arrays.NUMBERS:
        return values.open_values(array, labels, file.options, file.expected, file.name)
    return arrays.open_array(file.name, partial(_mapped, rows), labels, shared=not rows.temporary)


def _labels_beside(file: DataFile) -> Container | None:
    """The labels of an idx file of images, which MNIST keeps in a file of a like name."""
    sibling = re.sub(r"images([-.])idx3", r"labels\1idx1", file.container.path.name)
    if sibling == file.container.path.name:
        return None
    stem = Path(file.name).with_name(sibling.removesuffix(".gz"))
    found = [path for path in (stem, Path(f"{stem}.gz")) if path.expanduser().is_file()]
    return Container.of(found[0]).unpacked() if found else None


def _choose_arrays(file: DataFile) -> tuple[Container, Container | None]:
    """An archive's one array of rows, or else the one named train or test, and its labels if it has any."""
    container = file.container
    files = {member.removesuffix(".npy"): container.unpacked(member) for member in container.members}
    shapes = {name: _mapped(member).shape for name, member in files.items()}
    tables = [name for name, shape in shapes.items() if math.prod(shape[1:]) > 1] or list(files)
    if file.options.sheet is not None:
        tables = [name for name in files if name == str(file.options.sheet)]
    elif len(tables) > 1:
        tables = [name for name in tables if ("test" if file.expected.is_input else "train") in name.lower()]
    if len(tables) != 1:
        way_out = f"Choose one with {progress.option('sheet')}."
        raise InputError(f"{file.name} holds the arrays {', '.join(files)}. {way_out}")
    rows = shapes[tables[0]][:1]
    lists = [name for name, shape in shapes.items() if name != tables[0] and shape in (rows, (*rows, 1))]
    # Labels are those of the table's own split, or else those that name no split.
    own = [name for name in lists if _split(name) == _split(tables[0])]
    lists = own or [name for name in lists if not _split(name) or not _split(tables[0])]
    lists = [name for name in lists if re.search("(?i)^y|label|class|target", name)] or lists
    return files[tables[0]], files[lists[0]] if len(lists) == 1 else None


def _split(name: str) -> list[str]:
    """The words and numbers of an array's name that say which rows it holds. NumPy's own arr_0 has none."""
    return re.findall(r"train|test|val(?!ue)|dev|extra|(?<!arr_)\d+", name.lower())


def _is_npz(container: Container) -> bool:
    return bool(container.members) and all(member.endswith(".npy") for member in container.members)


def _is_idx(head: bytes) -> bool:
    """An idx file starts with two zeros, the type of its numbers, and how many dimensions it has."""
    return len(head) >= 8 and head[:2] == b"\0\0" and head[2] in _IDX_TYPES and 1 <= head[3] <= 4


def _mapped(container: Container) -> Matrix:
    head = container.start(64)
    try:
        if not _is_idx(head):
            return np.asarray(np.lib.format.open_memmap(container.path, mode="r"))
        shape, offset = struct.unpack_from(f">{head[3]}I", head, 4), 4 + 4 * head[3]
        kind = np.dtype(_IDX_TYPES[head[2]])
        size, promised = container.path.stat().st_size, offset + math.prod(shape) * kind.itemsize
        if size != promised:
            raise ValueError(f"its header promises {promised:,} bytes, but it has {size:,}")
        return np.asarray(np.memmap(container.path, kind, "r", offset, shape))
    except (ValueError, TypeError, OverflowError, SyntaxError, TokenError, OSError, struct.error) as error:
        raise InputError(
            f"{container.name} is not a sound array: {error}. Get a whole copy, or save it without objects."
        ) from error
