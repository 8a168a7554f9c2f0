"""The compiled loop of the vote.

Rows at one distance form a *level*. Levels vote in turn until k votes are cast, and the last shares what
is left. Only class counts per level are summed, so neither row order nor collapsing can change a result.
"""

import math

import numpy as np

from nearwise.kernels.arrays import Floats, Int32s, Int64s
from nearwise.kernels.compiler import compact_kernel, inlined

CLOSE = 1e-12
"""Sums that differ by less than this share differ by rounding only."""


@inlined
def _mean_worth(worth: Floats, start: float, end: float) -> float:
    """The mean over the votes from `start` to `end`, either of which may fall inside a vote."""
    total = 0.0
    for vote in range(int(start), math.ceil(end)):
        total += worth[vote] * (min(vote + 1.0, end) - max(float(vote), start))
    return total / (end - start)


@compact_kernel
def count_levels(
    queries: Int64s,
    lists: tuple[Int64s, Int64s, Floats],
    counts: tuple[Int64s, Int32s, Floats, Floats],
    own: tuple[Int64s, Floats],
    terms: tuple[Floats, Floats, Floats, bool, bool, bool],
    outcome: tuple[Int32s, Floats, Floats],
) -> None:
    """The tuples are those of `Tally.count`.

    For each class that a query has `met`: the key of its `nearest` voter, its weight in this `level`, the
    votes `cast` and the distance `summed` in earlier levels, and its `final` votes at the k in hand.
    """
    offsets, rows, keys = lists
    starts, labels, amounts, totals = counts
    own_entries, own_amounts = own
    ks, worth, class_weights, by_distance, balanced, squared = terms
    winners, votes, closest = outcome
    classes = len(totals)
    met = np.empty(classes, np.int64)
    state = np.zeros((6, classes))
    present, nearest, level, cast, summed, final = state[0], state[1], state[2], state[3], state[4], state[5]

    for i in range(len(queries)):
        query = queries[i]
        if query < 0:
            continue
        own_entry, own_label, own_amount = -1, -1, 0.0
        if len(own_entries):
            own_entry, own_amount = own_entries[query], own_amounts[query]
            own_label = labels[own_entry]
        count, step, filled, first, key = np.int64(0), np.int64(0), 0.0, 0.0, 0.0
        place, end = offsets[i], offsets[i + 1]

        while place < end and step < len(ks):
            key, weight, begin = keys[place], 0.0, place
            while place < end and (place == begin or keys[place] == key):
                row = rows[place]
                low, high = (starts[row], starts[row + 1]) if len(starts) else (row, row + 1)
                for entry in range(low, high):
                    amount = amounts[entry] if len(amounts) else 1.0
                    if entry == own_entry:
                        amount = amount - own_amount if own_amount < amount * (1 - CLOSE) else 0.0
                    if amount > 0:
                        label = labels[entry]
                        if not present[label]:
                            present[label], nearest[label], cast[label], summed[label] = 1.0, key, 0.0, 0.0
                            met[count] = label
                            count += 1
                        level[label] += amount
                        weight += amount
                place += 1
            if weight == 0:
                continue

            distance = math.sqrt(key) if squared else key
            if filled == 0:
                first = distance
            strength = first / distance if by_distance and distance > first else 1.0
            if len(worth):
                strength = _mean_worth(worth[query], filled, min(filled + weight, ks[0]))

            while step < len(ks) and filled + weight >= ks[step] * (1 - CLOSE):
                left, most = min(ks[step] - filled, weight), -np.inf
                for j in range(count):
                    label = met[j]
                    final[label] = cast[label] + level[label] * left / weight * strength
                    final[label] *= class_weights[label]
                    if balanced and label == own_label:
                        final[label] *= totals[label] / (totals[label] - own_amount)
                    most = max(most, final[label])
                    if len(votes):
                        votes[query, step, label] = final[label]

                winner, least_sum, largest = -1, 0.0, 0.0
                for j in range(count):
                    label = met[j]
                    if final[label] < most - CLOSE * abs(most):
                        continue
                    its_sum = summed[label] + level[label] * left / weight * distance
                    its_size = totals[label] - (own_amount if label == own_label else 0.0)
                    if winner < 0:
                        better = True
                    elif nearest[label] != nearest[winner]:
                        better = nearest[label] < nearest[winner]
                    elif abs(its_sum - least_sum) > CLOSE * least_sum:
                        better = its_sum < least_sum
                    elif abs(its_size - largest) > CLOSE * largest:
                        better = its_size > largest
                    else:
                        better = label < winner
                    if better:
                        winner, least_sum, largest = label, its_sum, its_size
                winners[query, step] = winner
                step += 1

            for j in range(count):
                label = met[j]
                cast[label] += level[label] * strength
                summed[label] += level[label] * distance
                level[label] = 0.0
            filled += weight

        if len(closest):
            for label in range(classes):
                closest[query, label] = nearest[label] if present[label] else key
        for j in range(count):
            present[met[j]] = 0.0
