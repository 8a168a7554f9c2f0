"""Findings that a manager would act on."""

import numpy as np
import polars as pl
import pytest

import nearwise
from tests.invented import customers

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def finding(study, words):
    (found,) = (each for each in study.findings if words in each.headline)
    return found


def test_a_tenfold_error_is_not_as_good_where_the_label_is_skewed():
    random = np.random.default_rng(0)
    area = random.lognormal(4.5, 0.8, 600).round()
    table = pl.DataFrame({"area": area, "price": 3000 * area + random.normal(0, 3000, 600)})
    close = nearwise.compare(table, "price", models="linear,forest").to_dict()["results"]
    study = nearwise.study(table, "price", models="linear,forest")
    assert close[1]["rmse"] > 5 * close[0]["rmse"]
    assert "Next comes a random forest" in finding(study, "The best model").detail


@pytest.mark.parametrize("score", ["auc", "f1", "balanced"])
def test_a_collapse_on_the_test_rows_is_told_by_the_score_that_made_the_choice(score):
    test = customers(1500, 1)
    broken = test.with_columns(pl.col("label").shuffle(0))
    for rows, warning in ((test, False), (broken, True)):
        study = nearwise.study(customers(1500), test=rows, models="logistic", score=score)
        assert finding(study, "On the test file its").warning == warning


def test_test_rows_of_a_new_class_are_counted():
    test = customers(100, 1).with_columns(label=pl.Series(["leaves", "stays", "stays", "moves"] * 25))
    study = nearwise.study(customers(300), test=test, models="linear", score="balanced")
    assert "25 rows are of a class that no" in finding(study, "On the test file").detail


def test_findings_on_the_latest_rows_say_how_few_those_are():
    x, days = np.random.default_rng(0).normal(size=800), np.arange(800)
    table = pl.DataFrame({"x": x, "day": np.datetime64("2020-01-01") + days, "y": (x > 0) ^ (days >= 600)})
    study = nearwise.study(table, "y", models="forest")
    assert finding(study, "The best model gets").basis.rows == 200
    assert finding(study, "The latest rows are harder").warning


def test_the_copies_that_are_held_out_together_are_those_that_are_counted():
    rows = customers(60).with_columns(label=pl.Series(["a", "b"] * 30))
    table = pl.concat([rows] * 12)
    table = table.with_columns(pl.col("tenure") + np.random.default_rng(0).normal(0, 0.001, len(table)))
    study = nearwise.study(table, models="linear")
    assert finding(study, "repeat an earlier").headline.startswith("660 rows")
