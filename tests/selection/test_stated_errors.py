"""What `fit` states comes true on fresh rows, for every model, on rows that tempt validation to flatter."""

import pytest
from scipy.stats import binom

from benchmarks.trust_sources import CASES, DATED, NUMBER_CASES, number_trial, trial


@pytest.mark.parametrize(("source", "model"), CASES)
def test_the_stated_error_and_the_promise_hold_and_compare_agrees(source, model):
    found = trial(source, model, seed=0, count=1500, fresh=2000, compare=True)
    low, high = found.stated["error_interval"]
    # The fresh rows have noise of their own.
    assert binom.ppf(0.005, found.rows, low) <= found.wrong <= binom.ppf(0.995, found.rows, high)
    assert high - low < 0.15 + 0.1 * (source in DATED)

    if source != "changing":  # there a model is surest of the rows that have changed
        assert found.answered > found.rows / 10
    if found.answered:
        assert found.answered_wrong <= binom.ppf(0.95, found.answered, found.rate)

    assert low <= found.compared["chosen"]["error"] <= high
    low, high = found.compared["error_interval"]
    assert low <= found.stated["expected_error"] <= high


@pytest.mark.parametrize(("source", "model"), NUMBER_CASES)
def test_the_stated_rmse_and_the_intervals_hold_and_compare_agrees(source, model):
    stated, found, compared = number_trial(source, model, seed=0, count=600, fresh=2000, compare=True)
    low, high = stated["rmse_interval"]
    noise = 0.12 if source == "heavy tails" else 0.04  # two standard errors of the fresh rows' RMSE
    assert low * (1 - noise) <= found["rmse"] <= high * (1 + noise)
    assert high < (2 if source in ("heavy tails", *DATED) else 1.4) * low
    assert 0.85 < found["covered"] < 0.96
    assert low <= compared["expected_rmse"] <= high


@pytest.mark.parametrize("seed", [6, 7])
def test_no_promise_is_made_that_the_latest_rows_break(seed):
    """The learned distance tells the period from the date, which does not help with later rows."""
    assert not trial("changing", "learned", seed).broken


def test_the_interval_of_the_rmse_reaches_up_to_a_heavy_tail():
    trials = [number_trial("heavy tails", "linear", seed, fresh=10_000) for seed in range(40)]
    assert sum(found["rmse"] > stated["rmse_interval"][1] for stated, found, _ in trials) <= 2
