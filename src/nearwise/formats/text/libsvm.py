"""LIBSVM's sparse rows. scikit-learn has a reader, but importing it takes longer than most whole runs."""

import math
import re

import polars as pl

from nearwise.errors import InputError
from nearwise.formats import limits
from nearwise.formats.data_file import DataFile
from nearwise.formats.source import Source
from nearwise.formats.text import sparse

_LINE = re.compile(r"[^\s:,;]+(\s+(qid|[0-9]+):[-+.0-9eE]+)*+")


def recognises(file: DataFile) -> bool:
    lines = [kept for line in file.head.split("\n", 20)[:20] if (kept := line.partition("#")[0].strip())]
    listing = [line for line in lines if ":" in line and _LINE.fullmatch(line)]
    times = all(re.fullmatch(r"\S+\s+[0-9]{1,2}:[0-9]{2}", line) for line in listing)
    mostly = 2 * len(listing) >= sum(len(line.split()) > 1 for line in lines)
    return mostly and not times and file.options.delimiter is None


def open_file(file: DataFile) -> Source:
    name, least_width = file.container.name, math.prod(file.options.size or [0])
    lines = sparse.read_lines(file.text, 0, "#").with_columns(pl.col("text").str.replace(r"\s*#.*", ""))
    labels = lines["text"].str.extract(r"^(\S+)")
    entries = lines.select("row", entry=pl.col("text").str.extract_all(r"\s\S+")).explode("entry")
    entries = entries.with_columns(pl.col("entry").str.strip_chars())
    entries = entries.filter(~pl.col("entry").str.starts_with("qid:"))
    if (unlabelled := labels.str.contains(":")).any():
        line = lines["line"].filter(unlabelled)[0]
        raise InputError(f"{name}, line {line}: the label is missing. Start each line with one.")
    entries = sparse.split_entries(name, lines, entries, r"^([0-9]+):(.+)$", "index:value")
    first = int(not (entries["index"] == 0).any())
    width = max(least_width, int(entries["index"].to_numpy().max(initial=0)) + 1 - first)
    limits.check_columns(name, width)
    names = ("label", *(f"column{index}" for index in range(first, first + width)))
    entries = entries.with_columns(pl.col("index") + 1 - first)
    return sparse.open_entries(name, names, lines, entries, {"label": labels}, "label")
