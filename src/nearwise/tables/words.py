"""Free text as counts of its words."""

import re
import unicodedata
from collections import defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MOST_TERMS = 20_000

# Chinese and Japanese put no spaces between words, so each of their characters counts as one.
_SIGN = r"[\p{Han}\p{Hiragana}\p{Katakana}]"
_WORD = rf"{_SIGN}|[\w--{_SIGN}]+"
# These alphabets have no spaces either, and a word takes about three of their letters.
_RUN = r"[\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]{3}"
_LONGEST_TEXT = 4000  # characters; bounds the time and memory that one cell can take
_STEM = 5
_CITED = 3
_AT_ONCE = 1 << 19  # characters; finding their terms takes a hundred times as many bytes


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The terms that several texts share: words, the first letters of long words, and pairs of words."""

    terms: tuple[str, ...]

    @classmethod
    def learn(cls, texts: NDArray[np.object_]) -> Self:
        counts = _terms(texts).group_by("term").len().filter(pl.col("len") > 1)
        return cls(tuple(counts.sort(["len", "term"], descending=[True, False])["term"][:MOST_TERMS]))

    @cached_property
    def _positions(self) -> pl.DataFrame:
        return pl.DataFrame({"term": pl.Series(self.terms, dtype=pl.String)}).with_row_index("position")

    def matrix(self, texts: NDArray[np.object_]) -> "csr_array":
        """Texts by terms: 1 where the text has the term."""
        from scipy.sparse import csr_array, vstack

        def block(some: NDArray[np.object_]) -> "csr_array":
            found = _terms(some).join(self._positions, "term")
            cells = (found[axis].cast(pl.Int32).to_numpy() for axis in ("row", "position"))
            return csr_array((np.ones(len(found)), tuple(cells)), (len(some), len(self.terms)))

        blocks = np.array_split(texts, 1 + sum(map(len, texts)) // _AT_ONCE)
        return vstack(list(map(block, blocks)), "csr")

    def cited(self, text: str, terms: NDArray[np.integer], weights: NDArray[np.floating]) -> str:
        """The few words of a text whose terms weigh most. A stem's weight goes to its word."""
        if not (weights > 0).any():
            return ""
        words = re.findall(r"\w+", unicodedata.normalize("NFKC", text[:_LONGEST_TEXT].lower()))
        totals: defaultdict[str, float] = defaultdict(float)
        for term, weight in zip(map(self.terms.__getitem__, terms), weights.tolist(), strict=True):
            if term.endswith("-"):
                term = next((word for word in words if word.startswith(term[:-1])), term)
            for word in (pair := term.removesuffix("~").split()):
                totals[word] += weight / len(pair)
        best = sorted(totals, key=lambda word: (-round(totals[word], 9), word))[:_CITED]
        return ", ".join(word for word in best if totals[word] > max(totals[best[0]], 0) / 2)


def mean_words(texts: pl.Series) -> float:
    """How many words a text has on average, however they are parted. Letters among digits are none."""
    sample = texts.gather_every(1 + len(texts) // 1000)
    return float(sample.str.count_matches(rf"{_SIGN}|{_RUN}|\b[\pL--{_SIGN}]{{2,}}\b").to_numpy().mean())


def _terms(texts: NDArray[np.object_]) -> pl.DataFrame:
    """Each text's position, `row`, beside each different `term` in it."""
    lowered = pl.Series(texts.tolist(), dtype=pl.String).str.head(_LONGEST_TEXT).str.to_lowercase()
    listed = lowered.str.normalize("NFKC").str.extract_all(_WORD).to_frame("term").with_row_index("row")
    words, row, term = listed.explode("term").drop_nulls(), pl.col("row"), pl.col("term")
    stems = words.filter(term.str.contains(rf"^\pL{{{_STEM}}}")).with_columns(term.str.head(_STEM) + "-")
    pairs = words.with_columns(pl.when(row == row.shift(-1)).then(term + " " + term.shift(-1))).drop_nulls()
    unspaced = words.filter(term.str.contains(_RUN))
    runs = pl.concat(unspaced.with_columns(term.str.slice(at).str.extract_all(_RUN)) for at in range(3))
    marked = runs.explode("term").drop_nulls().with_columns(term + "~")  # apart from a word of three letters
    return pl.concat([words, stems, pairs, marked]).unique()
