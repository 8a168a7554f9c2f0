import numpy as np
import pytest
from scipy.stats import binom

from nearwise.selection.bound import RISK, ErrorBound

# The chance that an answer is wrong, by its confidence, and from that the error above a threshold.
GRID = (np.arange(10_000) + 0.5) / 10_000
WORLDS = {
    "informative": lambda confidence: 0.4 * (1 - confidence) ** 2,
    "just over the rate everywhere": lambda confidence: np.full_like(confidence, 0.0505),
    "surest are worst": lambda confidence: 0.02 + 0.065 * confidence,
}


def error_above(floor, world, steps):
    return WORLDS[world](GRID)[np.floor(GRID * steps) > floor].mean()


def threshold(confidence, wrong, rate):
    return ErrorBound(confidence, wrong).threshold(rate)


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


def test_rows_that_are_wrong_together_count_for_less():
    random, groups = np.random.default_rng(0), np.repeat(np.arange(20), 50)
    broken = {"rows": 0, "groups": 0}
    for _ in range(200):  # any threshold breaks the promise: the error is 10.2% at every confidence
        confidence, wrong = random.random(1000), random.random(1000) < random.beta(0.51, 4.49, 20)[groups]
        broken["rows"] += ErrorBound(confidence, wrong).threshold(0.1) is not None
        broken["groups"] += ErrorBound(confidence, wrong, groups).threshold(0.1) is not None
    assert broken["groups"] / 200 <= RISK < 3 * RISK < broken["rows"] / 200


def test_equally_sure_answers_pass_or_fail_together():
    confidence = np.repeat([0.9, 0.8, 0.7], [2000, 1400, 100])
    assert threshold(confidence, confidence < 0.75, 0.001) == 0.7


def test_the_rows_needed_are_just_enough():
    def flawless(rows):
        return np.arange(float(rows)), np.zeros(rows, bool)

    assert ErrorBound(*flawless(0)).rows_needed(0.001) == 2995
    assert threshold(*flawless(2995), 0.001) == -np.inf
    assert threshold(*flawless(2994), 0.001) is None
    assert ErrorBound(*flawless(200)).lowest_rate() == 0.015
