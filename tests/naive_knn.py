"""The obvious vote and the obvious validation loop, which the fast ones must equal."""

from decimal import Decimal

import numpy as np

from nearwise.models.knn.model import KnnModel
from tests.made import examples_of


def vote(rows, labels, classes, query, k, *, weights="uniform", multiplicity=None, class_weight=None):
    """The winner and each class's share, by Euclidean distance between integer rows, to 28 digits."""
    multiplicity = np.ones(len(rows)) if multiplicity is None else multiplicity
    voters = [
        (Decimal(int(((row.astype(int) - query) ** 2).sum())).sqrt(), label, Decimal(str(float(times))))
        for row, label, times in zip(rows, labels, multiplicity, strict=True)
        if times > 0
    ]
    sizes = [sum(times for _, label, times in voters if label == c) for c in range(classes)]
    if isinstance(class_weight, str):
        class_weight = [1 / size if size else 0 for size in sizes]
    votes, summed, closest = [Decimal(0)] * classes, [Decimal(0)] * classes, [Decimal("inf")] * classes
    nearest = min(distance for distance, _, _ in voters)
    for distance, label, times in voters:
        left = k - sum(t for d, _, t in voters if d < distance)
        if left > 0:
            share = times * min(1, left / sum(t for d, _, t in voters if d == distance))
            worth = 1 if weights == "uniform" else int(distance == 0) if nearest == 0 else 1 / distance
            votes[label] += share * worth * Decimal(1 if class_weight is None else class_weight[label])
            summed[label] += share * distance
            closest[label] = min(closest[label], distance)
    winner = min(
        range(classes), key=lambda c: (-round(votes[c], 18), closest[c], round(summed[c], 18), -sizes[c], c)
    )
    return winner, [float(each / sum(votes)) for each in votes]


def validate(examples, settings, splits):
    """Each split's probabilities, from a model that never saw its held-out rows."""
    for split in splits:
        model = KnnModel.fit(examples.take(split.train), settings)
        yield model.predict(examples.features.take(split.test)).probabilities


def crowded(seed, count=40):
    """Bytes with many ties and duplicates, and their labels."""
    random = np.random.default_rng(seed)
    rows = random.integers(0, random.integers(2, 7), (count, random.integers(1, 4)), np.uint8)
    return rows, random.permutation(np.arange(count) % 3)


def tied_table(seed, count=60, gaps=True):
    """Two whole numbers, one with gaps, and two traits, one with rare categories."""
    random = np.random.default_rng(seed)
    numbers = [random.integers(0, 9, count), random.normal(0, 100, count).round()]
    values = np.column_stack([*numbers, random.integers(0, 3, count), random.geometric(0.4, count)])
    values[random.random(count) < 0.2 * gaps, 0] = np.nan
    return examples_of(
        values, (values[:, 2] + (random.random(count) < 0.3)).astype(int) % 3, categories={2: 3, 3: 99}
    )
