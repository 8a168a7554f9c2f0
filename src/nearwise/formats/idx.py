"""MNIST's idx files. A file of images finds its labels beside it."""

import math
import re
import struct
from pathlib import Path

import numpy as np

from nearwise.formats import arrays
from nearwise.formats.container import Container
from nearwise.formats.data_file import DataFile
from nearwise.formats.matrices import Matrix
from nearwise.formats.source import Source

_TYPES = {0x08: "u1", 0x09: "i1", 0x0B: ">i2", 0x0C: ">i4", 0x0D: ">f4", 0x0E: ">f8"}


def recognises(file: DataFile) -> bool:
    return len(head := file.magic) >= 8 and head[:2] == b"\0\0" and head[2] in _TYPES and 1 <= head[3] <= 4


def open_file(file: DataFile) -> Source:
    container, labels = file.container, None
    sibling = re.sub(r"images([-.])idx3", r"labels\1idx1", container.path.name)
    if sibling != container.path.name:
        stem = Path(container.name).with_name(sibling.removesuffix(".gz"))
        if found := [path for path in (stem, Path(f"{stem}.gz")) if path.expanduser().is_file()]:
            labels = arrays.label_column(str(found[0]), _mapped(Container.of(found[0]).unpacked()))
    return arrays.open_mapped(container.unpacked(), _mapped, labels)


def _mapped(container: Container) -> Matrix:
    head = container.start(64)
    try:
        shape, offset = struct.unpack_from(f">{head[3]}I", head, 4), 4 + 4 * head[3]
        kind = np.dtype(_TYPES[head[2]])
        size, promised = container.path.stat().st_size, offset + math.prod(shape) * kind.itemsize
        if size != promised:
            raise ValueError(f"its header promises {promised:,} bytes, but it has {size:,}")
        return np.asarray(np.memmap(container.path, kind, "r", offset, shape))
    except (ValueError, OverflowError, LookupError, struct.error) as error:
        raise arrays.unsound(container, error) from error
