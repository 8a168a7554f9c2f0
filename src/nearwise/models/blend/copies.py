"""What a training row says about a query that is identical to it.

Copies are held out together, so the folds tune a model for new rows, and it may smooth over a label that
every copy agrees on. Where the training rows show that copies agree, a query's own copies get a vote.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Self

import numpy as np

from nearwise.kernels.arrays import Floats, Int32s, Int64s
from nearwise.models.blend.targets import indicators, softmax
from nearwise.models.design import blocks
from nearwise.models.storage.arrays import Arrays, checked, shaped
from nearwise.models.trust.fingerprints import Hashes, fingerprints
from nearwise.tables.features import Examples, Features

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_VOTES = (0.05, 0.2, 1.0, 4.0, 20.0)
_EVIDENCE = 5.0  # the gain in log likelihood, odds of 150 to 1, without which copies get no vote


@dataclass(frozen=True, eq=False)
class Copies:
    hashes: Hashes
    """One for each training row, or none where copies get no vote."""
    labels: Int32s
    classes: int
    vote: float = 0.0
    """What one copy counts for, where the model's own probabilities count for 1."""

    @classmethod
    def learn(cls, examples: Examples, rows: Int64s, logits: Floats) -> Self:
        """Take the vote under which these held-out rows' other copies best foretell their labels."""
        copies = cls(_hashes(examples.features), examples.labels, len(examples.classes))
        unused = replace(copies, hashes=copies.hashes[:0])
        if len(copies._kinds) == len(examples):
            return unused
        own = indicators(examples.labels[rows], copies.classes)
        others, probabilities = copies._counts(copies.hashes[rows]) - own, softmax(logits)
        right, agreeing = (np.einsum("ij,ij->i", each, own) for each in (probabilities + 1e-9, others))
        gains = [np.log((1 + vote * agreeing / right) / (1 + vote * others.sum(1))).sum() for vote in _VOTES]
        return replace(copies, vote=_VOTES[int(np.argmax(gains))]) if max(gains) > _EVIDENCE else unused

    def voted(self, logits: Floats, features: Features) -> Floats:
        """The logits of these rows, after their copies' votes."""
        if not self.vote:
            return logits
        return np.log(softmax(logits) + self.vote * self._counts(_hashes(features)) + 1e-300)

    @cached_property
    def _kinds(self) -> Hashes:
        return np.unique(self.hashes)

    @cached_property
    def _table(self) -> "csr_array":
        """Kinds of row by classes: how many training rows there are."""
        from scipy.sparse import csr_array

        cells = np.searchsorted(self._kinds, self.hashes), self.labels
        return csr_array((np.ones(len(self.labels)), cells), (len(self._kinds), self.classes))

    def _counts(self, hashes: Hashes) -> Floats:
        kinds = np.searchsorted(self._kinds, hashes).clip(max=len(self._kinds) - 1)
        return np.where((self._kinds[kinds] == hashes)[:, None], self._table[kinds].toarray(), 0)

    def arrays(self) -> Arrays:
        return {"copies": self.hashes, "copy_vote": np.array([self.vote])}

    @classmethod
    def restore(cls, examples: Examples, arrays: Arrays) -> Self:
        vote = float(checked(arrays, "copy_vote", np.float64, (1,), 0, 1e6)[0])
        hashes = shaped(arrays, "copies", np.uint64, (len(examples) if vote else None,))
        return cls(hashes, examples.labels, len(examples.classes), vote)


def _hashes(features: Features) -> Hashes:
    """In one number type, since each batch of an input has the narrowest that holds it."""
    parts = (features.take(span) for span in blocks(*features.values.shape))
    hashes = [fingerprints(replace(part, values=part.values.astype(np.float64))) for part in parts]
    return np.concatenate([np.empty(0, np.uint64), *hashes])
