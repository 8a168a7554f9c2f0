"""LIBSVM's sparse rows. scikit-learn has a reader, but importing it takes longer than most whole runs."""

import math
import re
from dataclasses import replace

import polars as pl

from nearwise.errors import InputError
from nearwise.formats import limits
from nearwise.formats.data_file import DataFile
from nearwise.formats.source import Source
from nearwise.formats.text import sparse
from nearwise.formats.text.sparse import TEXT

_LINE = re.compile(r"[^\s:,;]+(\s+(qid|[0-9]+):[-+.0-9eE]+)*+")


def recognises(file: DataFile) -> bool:
    lines = [kept for line in file.head.split("\n", 20)[:20] if (kept := line.partition("#")[0].strip())]
    listing = [line for line in lines if ":" in line and _LINE.fullmatch(line)]
    times = all(re.fullmatch(r"\S+\s+[0-9]{1,2}:[0-9]{2}", line) for line in listing)
    mostly = 2 * len(listing) >= sum(len(line.split()) > 1 for line in lines)
    return mostly and not times and file.options.delimiter is None


def open_file(file: DataFile) -> Source:
    name, least_width = file.name, math.prod(file.options.size or [0])
    lines = sparse.read_lines(file, 0, "#").with_columns(TEXT.str.replace_all(r"\s*#.*|\sqid:[^\s#]*", ""))
    labels = lines["text"].str.extract(r"^(\S+)")
    if (unlabelled := labels.str.contains(":")).any():
        line = lines["line"].filter(unlabelled)[0]
        raise InputError(f"{name}, line {line}: the label is missing. Start each line with one.")
    after_label = TEXT.str.extract_all(r"\s\S+")
    entries = sparse.split_entries(name, lines, after_label, r"^([0-9]+):(.+)$", "index:value")
    first = 0 if (entries["index"] == 0).any() else 1
    width = max(least_width, int(entries["index"].to_numpy().max(initial=0)) + 1 - first)
    limits.check_columns(name, width)
    names = ("label", *(f"column{index}" for index in range(first, first + width)))
    entries = entries.with_columns(pl.col("index") + 1 - first)
    opened = sparse.open_entries(name, names, lines["line"], entries, {"label": labels})
    return replace(opened, label="label", sparse=True)
