import numpy as np
import pytest
from scipy.stats import binom

from nearwise.selection.bound import RISK, lowest_rate, rows_needed, threshold

# The chance that an answer is wrong, by its confidence, and from that the error above a threshold.
GRID = (np.arange(10_000) + 0.5) / 10_000
WORLDS = {
    "informative": lambda confidence: 0.4 * (1 - confidence) ** 2,
    "just over the rate everywhere": lambda confidence: np.full_like(confidence, 0.0505),
    "surest are worst": lambda confidence: 0.02 + 0.065 * confidence,
}


def error_above(floor, world, steps):
    return WORLDS[world](GRID)[np.floor(GRID * steps) > floor].mean()


def simulate(world, rows, steps, rule=threshold, runs=600):
    """The true error above each of the thresholds found in independent samples."""
    random, errors = np.random.default_rng(0), []
    for _ in range(runs):
        drawn = random.choice(GRID, rows)
        floor = rule(np.floor(drawn * steps), random.random(rows) < WORLDS[world](drawn), 0.05)
        errors.append(0 if floor is None else error_above(floor, world, steps))
    return np.array(errors)


@pytest.mark.parametrize("world", WORLDS)
@pytest.mark.parametrize(("rows", "steps"), [(100, 10_000), (1500, 10_000), (1500, 8)])
def test_the_promise_is_broken_at_most_as_often_as_it_says(world, rows, steps):
    assert (simulate(world, rows, steps) > 0.05).mean() <= RISK


def test_the_simulation_catches_a_search_that_tests_every_threshold_at_the_full_risk():
    def careless(confidence, wrong, rate):
        order = np.argsort(-confidence)
        passed = binom.cdf(np.cumsum(wrong[order]), np.arange(1, len(order) + 1), rate) <= RISK
        return confidence[order][passed][-1] - 1 if passed.any() else None

    assert (simulate("just over the rate everywhere", 1500, 10_000, careless, 200) > 0.05).mean() > 3 * RISK


def test_the_threshold_is_not_needlessly_strict():
    assert np.median(simulate("informative", 5000, 10_000, runs=50)) > 0.04


def test_the_rows_needed_are_just_enough():
    def flawless(rows):
        return np.arange(float(rows)), np.zeros(rows, bool)

    assert rows_needed(0.001) == 2995
    assert threshold(*flawless(2995), 0.001) == -np.inf
    assert threshold(*flawless(2994), 0.001) is None
    assert lowest_rate(*flawless(200)) == 0.015
