"""Random tables in random dialects come back as they were, and damaged files never crash a reader."""

import contextlib
import csv
import gzip
import io
import random
import struct
from unittest.mock import patch

import numpy as np
import polars as pl
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from nearwise.errors import InputError
from nearwise.formats import source
from nearwise.formats.opening import open_source
from nearwise.formats.text.pixels import read_bytes
from nearwise.options.files import ReadOptions
from nearwise.tables.apply.input import load_input
from nearwise.tables.infer.loading import load_training

WORDS = [
    "red",
    "New York",
    "a,b",
    "a;b",
    'say "hi"',
    "two\nlines",
    "café",
    "None",
    "5'10\"",
    "=1+1",
    "x|y",
    "#1",
]
CELLS = [
    st.integers(-10_000, 10_000),
    st.integers(-9999, 9999).map(lambda n: n / 100),
    st.sampled_from(WORDS),
]


@st.composite
def tables(draw):
    kinds = [CELLS[0], *(st.none() | kind for kind in draw(st.lists(st.sampled_from(CELLS), max_size=5)))]
    return draw(st.lists(st.tuples(*kinds, st.sampled_from(["yes", "no"])), min_size=3, max_size=25))


@pytest.mark.filterwarnings("ignore:.*Windows-1252")
@settings(max_examples=200, phases=[Phase.generate])  # shrinking a table takes minutes
@given(
    rows=tables(),
    delimiter=st.sampled_from(",;\t| "),
    decimal=st.sampled_from(".,"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    extras=st.sets(st.sampled_from(["header", "title", "blank lines", "padding", "gzip"])),
    part_bytes=st.sampled_from([40, 1 << 20]),
)
def test_a_table_comes_back_from_any_dialect(
    rows, delimiter, decimal, quoting, line_end, encoding, extras, part_bytes
):
    names = tuple(f"name{position}" for position in range(len(rows[0])))
    padding = " " * ("padding" in extras)

    def line(row):
        texts = [str(cell).replace(".", decimal) if cell is not None else "" for cell in row]
        quoted = [
            quoting or set(text) & {delimiter, '"', "\n"} or (delimiter == " " and not text) for text in texts
        ]
        cells = ['"' + t.replace('"', '""') + '"' if q else t for t, q in zip(texts, quoted, strict=True)]
        return (delimiter + padding).join(cells)

    lines = [line(row) for row in [names] * ("header" in extras) + rows]
    between = line_end * (1 + ("blank lines" in extras))
    data = between.join(["Results"] * ("title" in extras) + lines + [""]).encode(encoding)
    with patch.object(source, "PART_BYTES", part_bytes):
        opened = open_source(io.BytesIO(gzip.compress(data) if "gzip" in extras else data), ReadOptions())
        table = opened.read()
    assert opened.named == ("header" in extras)
    assert table.frame().rows() == rows


@settings(max_examples=150)
@given(st.lists(st.lists(st.integers(0, 255), min_size=3, max_size=3), min_size=1, max_size=30), st.data())
def test_the_pixel_scanner_agrees_with_plain_python_or_declines(rows, data):
    end = data.draw(st.sampled_from(["\n", "\r\n"]))
    text = "".join(",".join(map(str, row)) + end for row in rows)
    assert read_bytes(text.encode(), ",", 3).tolist() == rows
    at = data.draw(st.integers(0, len(text) - 2))
    text = text[:at] + data.draw(st.text("0129,\n\r -.x:/", max_size=2)) + text[at + 1 :]
    lines = [line.split(",") for line in text.replace("\r\n", "\n").split("\n")[:-1]]
    spellings = set(map(str, range(256)))
    clean = all(len(line) == 3 and spellings.issuperset(line) for line in lines)
    found = read_bytes(text.encode(), ",", 3)
    assert (None if found is None else found.astype(str).tolist()) == (lines if clean else None)


def saved(write):
    write(buffer := io.BytesIO())
    return buffer.getvalue()


FRAME = pl.DataFrame({"x": [1.5, 2, 3], "label": ["a", "b", "a"]})
ARFF = b"% c\n@relation r\n@attribute 'a b' numeric\n@attribute d date\n@attribute class {x, 'y z'}\n@data\n"
SEEDS = {
    "csv": b'Title\nid,x,when,label\n1,1.5,2024-01-02,"a,b"\n2,NA,2024-02-03,c\n3,4,2024-03-04,c\n',
    "spaces": b"1 2.5  3 a\n4 5 6 b\n7 8 9 a\n1 1 1 b\n",
    "arff": ARFF + b"1,'2024-01-02',x\n?,'2024-02-03','y z'\n% c\n3,?,x\n",
    "sparse arff": ARFF + b"{0 1,2 'y z'}\n{0 2.5}\n{}\n",
    "libsvm": b"+1 1:0.5 3:2 # c\n-1 qid:3 2:1\n1\n",
    "idx": b"\0\0\x08\x03" + struct.pack(">3I", 3, 2, 2) + bytes(range(12)),
    "npy": saved(lambda file: np.save(file, np.arange(12.0).reshape(4, 3))),
    "npz": saved(lambda file: np.savez_compressed(file, x=np.eye(3), y=[0, 1, 0])),
    "gzip": gzip.compress(b"x,label\n1,a\n2,b\n", mtime=0),
    "xlsx": saved(FRAME.write_excel),
}
SPLINTERS = [
    *(bytes([byte]) for byte in b"\n\r\t ,;:\"'{}%@\\?-.09e\0\xff#"),
    b"",
    b"99999999999999999999",
    b"1e999",
]
ROUNDS = 100


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", SEEDS)
def test_a_damaged_file_is_read_or_refused(kind):
    def load(data):
        training = load_training(io.BytesIO(data), need_label=False)
        assert training.features.values.shape == (len(training.table), len(training.recipe.columns))
        return training.recipe

    recipe = load(SEEDS[kind])
    chance = random.Random(0)
    for _ in range(ROUNDS):
        data = SEEDS[kind]
        for _ in range(chance.randint(1, 4)):
            at = chance.randrange(len(data) + 1)
            data = data[:at] + chance.choice(SPLINTERS) + data[at + chance.choice([0, 1, 1, 1, 5, 999]) :]
        for read in (load, lambda data: load_input(io.BytesIO(data), recipe)):
            with contextlib.suppress(InputError):
                read(data)
