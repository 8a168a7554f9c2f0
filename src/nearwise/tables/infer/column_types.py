"""Deciding what each column of the training file is."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from nearwise.formats import cells
from nearwise.formats.matrices import Matrix
from nearwise.formats.source import Source
from nearwise.formats.table import Table
from nearwise.runtime import pool
from nearwise.tables import dates, encoding, naming, spelling, words
from nearwise.tables.infer.roles import Roles
from nearwise.tables.naming import ID, INDEX, REPEATED_ID
from nearwise.tables.recipe import ColumnSpec

CONSTANT, EMPTY, FREE_TEXT = "the same in every row", "empty", "free text"
DOUBTFUL_DATE = "dates whose day and month cannot be told apart"
NESTED, LEVEL = "lists or records", "a level of the index"
LIKE_AN_ID = "whole numbers that never repeat"

_RECURRING = 5
"""A value of an ID, such as a product's, can teach something if it has more rows than this."""
_REMARKS = re.compile(r"(?i)comment|note|remark|descri|text$|message")


@dataclass(frozen=True)
class TypeInference:
    """Gives each column its spec. The thresholds are rules of thumb, checked on the tests' public tables."""

    source: Source
    table: Table
    roles: Roles
    alphabet: bool
    """Whether codes of one letter become 1 to 26."""
    keeps_constants: bool
    """Whether a number that never varies is used. It tells no classes apart, but is part of a distance."""
    reads_text: bool
    """Whether a model that reads free text is to see the rows."""

    def specs(self, names: Sequence[str]) -> dict[str, ColumnSpec]:
        extremes = _extremes(self.table.numbers)
        pool.run(self.table.distinct, [name for name in names if name in self.table.words])
        levels = [name for name, kind in self.source.declared.items() if kind == "index"]
        found = {}
        for name in names:
            slot, declared = self.table.slots.get(name), self.source.declared.get(name)
            chosen = name in self.roles.columns or name in self.roles.categorical
            if declared == "nested" and not chosen:
                found[name] = ColumnSpec(name, "ignored", NESTED)
            elif declared == "index" and not chosen and naming.says_key(name, self.source) != ID:
                found[name] = ColumnSpec(name, "ignored", LEVEL if len(levels) > 1 else INDEX)
            elif slot is None or self._is_categorical(name):
                found[name] = self._of_words(name, chosen)
            else:
                found[name] = self._of_numbers(name, self.table.numbers[:, slot], *extremes[slot])
        return found

    def _of_numbers(self, name: str, values: Matrix, low: float, high: float, gaps: bool) -> ColumnSpec:
        if np.isnan(low):
            return ColumnSpec(name, "ignored", EMPTY)
        if low == high and gaps:  # all that a cell tells is whether it is filled
            return self._category(name)
        if name in self.roles.columns or (low == high and self.keeps_constants):
            return ColumnSpec(name)
        why = CONSTANT if low == high else self._as_key(name, values, low, high, gaps)
        if why == REPEATED_ID:
            return self._of_repeated_id(name)
        return ColumnSpec(name, "number" if why in ("", LIKE_AN_ID) else "ignored", why)

    def _as_key(self, name: str, values: Matrix, low: float, high: float, gaps: bool) -> str:
        """The kind of ID or index that these numbers are or seem to be, or nothing if they are data."""
        rows, files, span = len(values), len(self.table.origins), float(high) - float(low) + 1
        called = naming.says_key(name, self.source)
        if not called and (gaps or rows < 20 or span * files < rows):
            return ""
        numbers = values.astype(np.float64)
        if (numbers != numbers.round())[~np.isnan(numbers)].any():
            return ""
        breaks = np.count_nonzero(np.diff(numbers) != 1)
        counting = breaks < files
        distinct = counting or pl.Series(numbers).n_unique() == rows
        if called == ID:
            tally = 2 * np.count_nonzero(numbers == 0) > rows  # of a word that happens to be "id"
            return ID if distinct else "" if tally else REPEATED_ID
        if called:  # frames joined end to end repeat their index
            return INDEX if distinct or 2 * breaks < rows or (name == "column1" and span > 50) else ""
        if not distinct:
            return ""
        # By chance, n measurements over this span would repeat about n * n / (2 * span) times.
        crowded = rows * rows > 40 * span
        if naming.may_be_key(name, self.source) and (counting or crowded or self.source.named):
            return INDEX
        # Ages and years may also run without a hole, but not from 0 or 1, nor for hundreds of rows.
        if (counting or span == rows) and (low % 100 <= 1 or rows >= 200):
            return INDEX
        return LIKE_AN_ID if counting or crowded else ""

    def _of_words(self, name: str, chosen: bool) -> ColumnSpec:
        texts, rows = self.table.distinct(name)
        counts = np.bincount(rows, minlength=len(texts))
        called = "" if chosen else naming.says_key(name, self.source)
        distinct = len(texts) == len(rows)
        if len(texts) == 1 and not chosen:
            return ColumnSpec(name, "ignored", CONSTANT if texts[0] else EMPTY)
        if self._is_categorical(name):
            return ColumnSpec(name, "ignored", ID) if called == ID and distinct else self._category(name)
        values, unread = cells.to_numbers(texts, self.table.decimal)
        numeric = ~np.isnan(values)
        declared = self.source.declared.get(name) == "number"
        coded = not declared and numeric.any() and texts.str.contains(f"^({cells.CODE})$").any()
        if numeric.any() and not unread.any() and not coded:
            low, high = np.nanmin(values), np.nanmax(values)
            return self._of_numbers(name, values[rows], low, high, not numeric.all())
        filled = texts.filter(numeric | unread)
        if called == ID and not distinct:
            return self._of_repeated_id(name)
        if called and 2 * len(texts) > len(rows):
            return ColumnSpec(name, "ignored", called)
        if not len(filled):
            return self._category(name)
        worded, numbers = int(counts[unread].sum()), int(counts[numeric].sum())
        slip = worded <= max(1, numbers // 50) and numbers >= 2 * worded
        measured = numeric.sum() >= max(20, 10 * unread.sum())
        if not coded and (declared or slip or measured or all(map(cells.is_number, filled))):
            raise encoding.not_a_number(self.table, name, unread[rows], training=True)
        if found := self._of_dates(name, filled, chosen):
            return found
        margin = self.source.named and name.startswith("column") and 20 * (worded + numbers) < len(rows)
        why = FREE_TEXT if margin else _as_text(name, filled, worded + numbers, len(rows))
        spec = ColumnSpec(name, "ignored") if why and not chosen else self._category(name)
        read = self.reads_text and why == FREE_TEXT and not margin
        return replace(spec, why=why or spec.why, text=read)

    def _of_repeated_id(self, name: str) -> ColumnSpec:
        texts, rows = self.table.distinct(name)
        counts = np.bincount(rows)[(texts != "").to_numpy()]
        if 2 * counts[counts > _RECURRING].sum() > counts.sum():
            return replace(self._category(name), why=REPEATED_ID)
        return ColumnSpec(name, "ignored", REPEATED_ID)

    def _of_dates(self, name: str, texts: pl.Series, chosen: bool) -> ColumnSpec | None:
        if not cells.looks_like_date(texts[len(texts) // 2]) or dates.are_versions(texts):
            return None
        formats = dates.formats_of(texts, slips=len(texts) // 10)
        if len(formats) > 1 and chosen:  # encoding it names a cell that is in doubt
            return ColumnSpec(name, reading=dates.FORMATS[0])
        if len(formats) != 1:
            return ColumnSpec(name, "ignored", DOUBTFUL_DATE) if formats else None
        spec = ColumnSpec(name, "number", "a date, counted in days", reading=formats[0])
        return replace(spec, first_year=dates.century_start(texts, formats[0]), clock=dates.clock_of(texts))

    def _is_categorical(self, name: str) -> bool:
        return name in self.roles.categorical or self.source.declared.get(name) == "category"

    def _category(self, name: str) -> ColumnSpec:
        distinct, rows = self.table.distinct(name)
        texts = distinct.to_list()
        variants = {} if self._is_categorical(name) else spelling.case_variants(name, texts, rows)
        categories = spelling.in_order(text for text in texts if text not in variants)
        letters = name not in self.roles.categorical and all(len(text) <= 1 for text in categories)
        if self.alphabet and letters:
            return ColumnSpec(name, "number", "letters as 1 to 26", reading="alphabet")
        return ColumnSpec(name, "category", categories=categories)


def _extremes(numbers: Matrix) -> list[tuple[float, float, bool]]:
    """Each column's least and greatest value, and whether it has gaps."""
    low, high = np.full((2, numbers.shape[1]), np.nan)
    gaps = np.zeros(numbers.shape[1], np.bool_)
    for rows in pool.spans(len(numbers), 1 << 20, numbers[:1].nbytes):
        slab = np.asfortranarray(numbers[rows]) if len(gaps) < 16 else numbers[rows]  # for long inner loops
        low, high = np.fmin(low, np.fmin.reduce(slab)), np.fmax(high, np.fmax.reduce(slab))
        if slab.dtype.kind == "f":
            gaps |= np.isnan(slab).any(axis=0)
    return list(zip(low, high, gaps, strict=True))


def _as_text(name: str, texts: pl.Series, filled: int, rows: int) -> str:
    """`ID` or `FREE_TEXT` if these different texts are such, or nothing if they are categories."""
    if len(texts) < 6:
        return ""
    spaces = float(texts.str.count_matches(" ", literal=True).to_numpy().mean())
    if len(texts) == rows >= 20 and not spaces:
        return ID if words.mean_words(texts) < 3 else FREE_TEXT
    rarely_repeated = 2 * len(texts) > filled and len(texts) >= 20
    names_each = len(texts) == filled >= 8 and spaces >= 1
    remarks = spaces >= 2 and _REMARKS.search(name)
    return FREE_TEXT if rarely_repeated or names_each or remarks else ""
