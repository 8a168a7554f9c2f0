"""Free text and columns of many categories as a few numbers each: what they alone say about the label.

A column's tokens are its words, or its one category. A ridge regression of the coded labels on those tokens
gives each token its rates, and a row gets their sum. For a category that is the usual target encoding.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Self

import numpy as np
from numpy.typing import NDArray

from nearwise.errors import InputError
from nearwise.kernels.arrays import Floats, Int64s, Singles
from nearwise.models.base import Schema
from nearwise.models.blend.encoding import INDICATORS
from nearwise.models.splits import Split
from nearwise.models.storage.arrays import Arrays, checked
from nearwise.models.target import Labels
from nearwise.runtime import pool
from nearwise.tables.features import Examples, Features
from nearwise.tables.words import Vocabulary

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_RIDGE = 8.0  # a category with this many rows is trusted by half
_TEXT_LENGTH = 2.0  # of a text's vector of tokens, where a category's is 1
_SCALE = 2.0  # makes a telling column about as wide as an encoded number
_STEPS = 12
_TEXTS = 50_000  # the most that a vocabulary or a regression learns from


@dataclass(frozen=True, eq=False)
class Rates:
    schema: Schema
    vocabularies: tuple[Vocabulary, ...]
    tables: tuple[Floats, ...] = ()
    """For each text or crowded column, a row for each token: its rates, and last how familiar it is."""

    @property
    def _crowded(self) -> list[int]:
        return [at for at, column in enumerate(self.schema.columns) if len(column.categories) > INDICATORS]

    @property
    def sources(self) -> Int64s:
        """For each column of the matrix, the table's column that it comes from. The texts count last."""
        columns = [*self._crowded, *len(self.schema.columns) + np.arange(len(self.vocabularies))]
        return np.repeat(np.array(columns, np.int64), _width(self.schema))

    def tokens(self, features: Features) -> list["csr_array"]:
        """For each crowded column and each text, a matrix of rows by tokens."""
        if not len(self.sources):
            return []
        from scipy.sparse import csr_array

        matrices = []
        for at in self._crowded:
            codes = features.values[:, at].astype(np.intp)
            rows, shape = np.flatnonzero(codes >= 0), (len(codes), len(features.columns[at].categories))
            matrices.append(csr_array((np.ones(len(rows)), (rows, codes[rows])), shape))
        for name, vocabulary in zip(self.schema.texts, self.vocabularies, strict=True):
            words = vocabulary.matrix(features.texts.get(name, np.full(len(features), "", object)))
            counts = np.diff(words.indptr)
            words.data *= _TEXT_LENGTH / np.sqrt(np.repeat(counts, counts))
            matrices.append(words)
        return matrices

    def matrix(self, features: Features) -> Singles:
        parts = [tokens @ table for tokens, table in zip(self.tokens(features), self.tables, strict=True)]
        return np.hstack([np.empty((len(features), 0)), *parts], dtype=np.float32)

    def telling_words(
        self, name: str, texts: NDArray[np.object_], answers: Labels, signs: Floats
    ) -> list[str]:
        """See `Model.telling_words`."""
        at, target = self.schema.texts.index(name), self.schema.target
        vocabulary, rates = self.vocabularies[at], self.tables[len(self._crowded) + at][:, :-1]
        aims = np.ones((len(texts), target.width))
        if target.names:
            aims = target.encoded(answers) - target.codes.mean(axis=0)
        terms = vocabulary.matrix(texts)
        rows = zip(texts, np.split(terms.indices, terms.indptr[1:-1]), aims, signs, strict=True)
        return [vocabulary.cited(text, own, sign * (rates[own] @ aim)) for text, own, aim, sign in rows]

    def arrays(self) -> Arrays:
        """Terms are lines of UTF-8, and a tab ends each vocabulary."""
        terms = "".join("".join(f"{term}\n" for term in each.terms) + "\t" for each in self.vocabularies)
        rates = np.vstack([np.empty((0, _width(self.schema))), *self.tables])
        return {"terms": np.frombuffer(terms.encode(), np.uint8), "rates": rates}

    @classmethod
    def restore(cls, schema: Schema, arrays: Arrays) -> Self:
        text = checked(arrays, "terms", np.uint8, (None,)).tobytes().decode(errors="replace")
        lists = text.split("\t")[:-1]
        if len(lists) != len(schema.texts):
            raise InputError("its words do not match its columns of text")
        blank = cls(schema, tuple(Vocabulary(tuple(terms.split("\n")[:-1])) for terms in lists))
        sizes = [len(schema.columns[at].categories) for at in blank._crowded]
        sizes += [len(vocabulary.terms) for vocabulary in blank.vocabularies]
        rates = checked(arrays, "rates", np.float64, (sum(sizes), _width(schema)), -1e6, 1e6)
        return replace(blank, tables=tuple(np.split(rates, np.cumsum(sizes, dtype=np.int64))[:-1]))


def _width(schema: Schema) -> int:
    return len(schema.target.codes.T) + 1


class RateLearner:
    """Learns rates. A training row gets its own from other folds, or they would look too telling."""

    def __init__(self, examples: Examples, splits: Sequence[Split]) -> None:
        """The rows must be in random order."""
        vocabularies = tuple(Vocabulary.learn(texts[:_TEXTS]) for texts in examples.features.texts.values())
        blank = Rates(Schema.of(examples), vocabularies)
        self._tokens, self._splits = blank.tokens(examples.features), splits
        self._codes = blank.schema.target.encoded(examples.labels)
        self._known: dict[bytes, list[Floats]] = {}
        self.rates = replace(blank, tables=tuple(self._tables(np.arange(len(examples)))))

    def cross_fitted(self, allowed: Int64s) -> Singles:
        """The rates of all the rows, learned from the `allowed` ones alone."""
        matrix = np.zeros((len(self._codes), len(self.rates.sources)), np.float32)
        for split in self._splits if self._tokens else ():
            if len(teachers := split.train[np.isin(split.train, allowed)]):
                pairs = zip(self._tokens, self._tables(teachers), strict=True)
                matrix[split.test] = np.hstack([tokens[split.test] @ table for tokens, table in pairs])
        return matrix

    def _tables(self, rows: Int64s) -> list[Floats]:
        """The rates that these rows teach. They are kept, since each pair of folds asks for them twice."""

        def fit(tokens: "csr_array") -> Floats:
            taught = rows[:_TEXTS] if tokens.nnz > len(self._codes) else rows
            codes = self._codes[taught].astype(np.float64)
            targets = np.column_stack([_SCALE * (codes - codes.mean(axis=0)), np.ones(len(taught))])
            return _ridge(tokens[taught], targets)

        if (key := hashlib.sha256(rows.data).digest()) not in self._known:
            self._known[key] = pool.run(fit, self._tokens)
        return self._known[key]


def _ridge(tokens: "csr_array", targets: Floats) -> Floats:
    """Conjugate gradients for all targets at once, scaled by the diagonal: one step solves categories."""
    diagonal = (tokens.power(2).sum(axis=0) + _RIDGE)[:, None]
    left = tokens.T @ targets
    table, direction = np.zeros_like(left), left / diagonal
    size = first = (left * direction).sum(axis=0)
    for _ in range(_STEPS):
        if (size <= 1e-12 * first).all():
            break
        pool.checkpoint()
        change = tokens.T @ (tokens @ direction) + _RIDGE * direction
        step = size / np.maximum((direction * change).sum(axis=0), 1e-300)
        table += step * direction
        left -= step * change
        size, earlier = (left * left / diagonal).sum(axis=0), size
        direction = left / diagonal + size / np.maximum(earlier, 1e-300) * direction
    return np.asarray(table)
