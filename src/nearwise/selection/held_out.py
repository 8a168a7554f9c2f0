"""A fitted model's answers for training rows that it was not shown."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from nearwise.kernels.arrays import Floats, Int64s
from nearwise.models.base import HeldOut, Model, ModelOutput
from nearwise.models.splits import Split, Validation, training_share
from nearwise.tables.features import Examples


def sample(labels: NDArray[np.int32], keys: NDArray[Any], size: float, evenly: bool) -> tuple[Int64s, Floats]:
    """The positions of about `size` rows, rising, and how many rows each of them stands for.

    They are evenly spaced within each class, in the order of `keys`. With keys that come from the rows'
    content, shuffling the file draws the same rows. `evenly` draws alike from all classes.
    """
    if len(labels) <= size:
        return np.arange(len(labels)), np.ones(len(labels))
    order, sizes = np.lexsort((keys, labels)), np.bincount(labels)
    shares = 1 / np.count_nonzero(sizes) if evenly else sizes / len(labels)
    quotas, ordered = np.minimum(sizes, np.ceil(size * shares)).astype(np.int64), labels[order]
    ranks = np.arange(len(labels)) - (np.cumsum(sizes) - sizes)[ordered]
    drawn = np.sort(order[ranks * quotas[ordered] % sizes[ordered] < quotas[ordered]])
    return drawn, (sizes / np.maximum(quotas, 1))[labels[drawn]]


def splits_for(examples: Examples, seed: int, *, one_by_one: bool) -> Sequence[Split]:
    """Five folds that honour groups and times; or none, where rows can be left out `one_by_one` instead."""
    if one_by_one and examples.groups is None and examples.times is None:
        return ()
    return Validation(folds=min(Validation.folds, max(2, len(examples))), seed=seed).split(examples)


def held_out_answers(
    model: Model,
    examples: Examples,
    among: Int64s,
    size: float,
    keys: NDArray[Any],
    *,
    splits: Sequence[Split] | None = None,
    evenly: bool = False,
    confidence: bool = False,
) -> HeldOut:
    """Answers for at least `size` of the rows `among`, or for all that can be held out."""
    if splits is None:
        if model.held_out:
            return model.held_out
        splits = splits_for(examples, model.settings.seed, one_by_one=model.holds_out)
    if splits:
        among = np.intersect1d(among, np.concatenate([split.test for split in splits]))
    weights = np.ones(len(examples))
    if not (splits and model.refits(examples, model.settings)):
        drawn, stands_for = sample(examples.labels[among], keys[among], size, evenly)
        among = among[drawn]
        weights[among] = stands_for
    elif examples.times is None:  # each fold costs a fit, so whole folds are taken, and no more than needed
        splits = splits[: int(np.ceil(len(splits) * min(1, size / len(among))))]
    if not splits:
        return HeldOut(among, model.predict_held_out(among, confidence=confidence), weights[among])
    splits = narrowed(splits, among)
    rows = np.concatenate([split.test for split in splits])
    output = ModelOutput.joined(list(model.cross_predict(examples, model.settings, splits)))
    return HeldOut(rows, output, weights[rows], training_share(splits, len(examples)))


def narrowed(splits: Sequence[Split], rows: Int64s) -> list[Split]:
    """The splits with only these rows to answer. Any that is left with none goes."""
    return [replace(split, test=test) for split in splits if len(test := np.intersect1d(split.test, rows))]
