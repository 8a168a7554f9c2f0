"""The model file's container: an uncompressed ZIP of `manifest.json` and aligned `.npy` arrays."""

import io
import json
import math
import mmap
import os
import struct
import sys
import zipfile
import zlib
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from nearwise.errors import InputError
from nearwise.models.storage.arrays import Arrays
from nearwise.runtime import pool

MANIFEST = "manifest.json"
LARGEST_MANIFEST = 256 << 20
LARGEST_CHECKED = 256 << 20
"""A larger array may go unchecked, by a process whose parent has checked it."""
_BYTES_A_STEP = 64 << 20  # Ctrl-C is heard between steps
_LARGEST_COPIED = 16 << 20  # copies, such as labels, stay as checked whatever later happens to the file
_MOST_MEMBERS = 100
_ALIGNMENT = 64
_LOCAL_HEADER = struct.Struct("<4s22xHH")  # signature, then the lengths of the name and of the extra fields
_ZIP64_FIELD = 20
_PADDING_FIELD = 0xD935


@dataclass(frozen=True)
class Stamp:
    """A file as it once was. Another process may take the file at that path for it only while this holds."""

    path: Path
    size: int
    modified: int

    @staticmethod
    def of(path: Path, status: os.stat_result | None = None) -> "Stamp":
        status = status or path.stat()
        return Stamp(path.resolve(), status.st_size, status.st_mtime_ns)

    def holds(self) -> bool:
        return os.access(self.path, os.R_OK) and self == Stamp.of(self.path)


def is_archive(path: Path) -> bool:
    """Whether a file starts as `write_archive` starts one, whatever its name. A pipe is not read from."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        start = file.read(_LOCAL_HEADER.size + len(MANIFEST))
    return start.startswith(b"PK\3\4") and start.endswith(MANIFEST.encode())


def write_archive(file: BinaryIO, manifest: Mapping[str, Any], arrays: Arrays) -> None:
    """The same content gives the same bytes: no member carries the time."""
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(MANIFEST), json.dumps(manifest, allow_nan=False))
        for name, array in arrays.items():
            member = zipfile.ZipInfo(f"{name}.npy")
            start = archive.start_dir + _LOCAL_HEADER.size + len(member.filename) + _ZIP64_FIELD + 4
            padding = -start % _ALIGNMENT
            member.extra = struct.pack("<HH", _PADDING_FIELD, padding) + bytes(padding)
            with archive.open(member, "w", force_zip64=True) as stream:
                ordered = np.asarray(array, array.dtype.newbyteorder("<"), order="C")
                npy.write_array(stream, ordered, version=(1, 0), allow_pickle=False)


class Archive:
    """An open model file. Where it is damaged, any of `DAMAGE` is raised."""

    DAMAGE = (
        zipfile.BadZipFile,
        struct.error,
        ValueError,
        NotImplementedError,
        OverflowError,
        RecursionError,
    )

    def __init__(self, path: Path) -> None:
        with path.open("rb") as file, zipfile.ZipFile(file) as archive:
            self.stamp = Stamp.of(path, os.fstat(file.fileno()))
            self._members = {member.filename: member for member in archive.infolist()}
            # Windows lets nothing replace a mapped file, so there only a model too large to read is mapped.
            if sys.platform == "win32" and self.stamp.size <= LARGEST_CHECKED:
                file.seek(0)
                self._bytes = memoryview(file.read())
            else:
                self._bytes = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ))
        if len(self._members) > _MOST_MEMBERS:
            raise InputError(f"it has more than {_MOST_MEMBERS} members")

    def manifest(self) -> Any:
        member = self._members.get(MANIFEST)
        if member is None or member.file_size > LARGEST_MANIFEST:
            raise InputError(f"it has no {MANIFEST} of at most {LARGEST_MANIFEST >> 20} MiB")
        return json.loads(self._content(member, verify=True).tobytes())

    def arrays(self, *, verify: bool) -> Arrays:
        """Large arrays are read-only views of the file. Without `verify`, the largest are not summed."""
        names = [name for name in self._members if name.endswith(".npy")]
        arrays = pool.run(lambda name: _array(name, self._content(self._members[name], verify=verify)), names)
        return {name.removesuffix(".npy"): array for name, array in zip(names, arrays, strict=True)}

    def _content(self, member: zipfile.ZipInfo, *, verify: bool) -> memoryview:
        if member.compress_type != zipfile.ZIP_STORED:
            raise InputError(f"{member.filename} has been compressed")
        signature, *lengths = _LOCAL_HEADER.unpack_from(self._bytes, member.header_offset)
        start = member.header_offset + _LOCAL_HEADER.size + sum(lengths)
        content = self._bytes[start : start + member.file_size]
        if signature != b"PK\3\4" or len(content) != member.file_size:
            raise InputError(f"{member.filename} is cut short or misplaced")
        if (verify or len(content) <= LARGEST_CHECKED) and _checksum(content) != member.CRC:
            raise InputError(f"{member.filename} does not match its checksum")
        return content


def _checksum(content: memoryview) -> int:
    checksum = 0
    for span in pool.spans(len(content), _BYTES_A_STEP):
        pool.checkpoint()
        checksum = zlib.crc32(content[span], checksum)
    return checksum


def _array(name: str, content: memoryview) -> NDArray[Any]:
    head = io.BytesIO(content[:4096])
    try:
        npy.read_magic(head)
        shape, fortran_order, dtype = npy.read_array_header_1_0(head)
    except Exception:  # NumPy passes on whatever Python's tokenizer and parser raise
        raise InputError(f"{name} has no readable header") from None
    if fortran_order or dtype.kind not in "buif" or dtype.str[0] == ">" or dtype.char in "eg":
        raise InputError(f"{name} is not a plain array of numbers")
    body = content[head.tell() :]
    if min(shape, default=0) < 0 or math.prod(shape) * dtype.itemsize != len(body):
        raise InputError(f"{name} is not as long as its header says")
    array = np.frombuffer(body, dtype).reshape(shape)
    if len(body) <= _LARGEST_COPIED:
        return array.copy()
    if not array.flags.aligned:
        raise InputError(f"{name} is not aligned")
    return array
