"""A study, and the commands that make it up, where the label is a number."""

import json
import re
from html import unescape

import numpy as np
import polars as pl
import pytest

import nearwise
from nearwise.commands.rank.kinds import Kinds
from nearwise.report.canvas import render
from nearwise.tables.features import Examples
from tests.made import features_of

QUICK = {"models": "knn", "k": 3, "top": "all", "clusters": "1:3"}


def flats(rows=200, seed=0):
    """The rent is 10 for each unit of area, and 400 more in the centre, less 900."""
    random = np.random.default_rng(seed)
    area, central = random.uniform(30, 130, rows).round(1), random.random(rows) < 0.5
    rent = 10 * area + 400 * central - 900 + random.normal(0, 15, rows)
    zone = np.where(central, "centre", "edge")
    return pl.DataFrame({"area": area, "zone": zone, "noise": random.random(rows), "label": rent.round(2)})


def said(result):
    """The text of a result and of its charts."""
    return str(result) + " ".join(re.findall(r">([^<]+)</text>", render(result.panels(), "svg").decode()))


def test_a_common_value_has_a_band_of_its_own_at_either_end():
    labels = np.array([0.0] * 8 + [1, 2, 3, 4] + [9.0] * 8)
    kinds = Kinds.of(Examples(features_of(labels[:, None]), labels, ()))
    assert kinds.names == ("0", "1 to 2", "3 to 4", "9")
    assert np.bincount(kinds.labels).tolist() == [8, 2, 2, 8]


def test_describe_gives_the_labels_spread_and_names_a_column_that_gives_it_away():
    table = flats().with_columns(tax=pl.col("label") * 0.07 + 100)
    found = nearwise.describe(table, label="label")
    figures, labels = found.to_dict()["numbers"], table["label"]
    assert [figures[key] for key in ("min", "median", "max")] == [labels.min(), labels.median(), labels.max()]
    assert list(found.giveaways) == ["tax"]
    assert "The dashed line is the median" in said(found)
    assert "class" not in said(found)


def test_rank_and_cluster_speak_of_no_classes():
    ranked = nearwise.rank(flats())
    assert ranked.best == ["area", "zone", "noise"]
    for result in (
        ranked,
        nearwise.cluster(flats(), "label", clusters=2),
        nearwise.cluster(flats(), "label", link=0.5),
    ):
        assert "class" not in said(result)
    assert "Commonest band" in str(result)


def test_a_label_that_is_mostly_at_its_ceiling_can_be_ranked():
    x = np.arange(200.0)
    assert nearwise.rank(x[:, None], np.minimum(x, 15), task="regress").ranking.strength[0] > 0.2


@pytest.mark.parametrize("model", ["blend", "knn", "linear"])
def test_explain_agrees_with_predict_and_names_the_nearest_rows_labels(model):
    training, fitted = flats(), nearwise.fit(flats(), model=model)
    row = pl.DataFrame({"area": [125.0], "zone": ["centre"], "noise": [0.5], "label": [-1.0]})
    found, predicted = fitted.explain(row, row=1), fitted.predict(row, interval=0.9).frame
    document = json.loads(found.to_json())
    assert [document[key] for key in ("label", "low", "high")] == list(predicted.row(0)[1:])
    assert document["truth"] == -1
    assert {cause.column: cause.effect for cause in found.why}["area"] == pytest.approx(450, rel=0.3)
    assert found.neighbours["label"].equals(training["label"].gather(found.neighbours["row"] - 1))
    assert "90% interval" in said(found)
    assert "class" not in said(found)


def test_too_few_rows_are_explained_without_an_interval():
    found = nearwise.explain(flats(12), flats(1), row=1, k=3, task="regress")
    assert found.to_dict()["low"] is None
    assert "too few for a 90% interval" in str(found)


def test_a_study_is_in_the_labels_units_and_shows_the_worst_misses():
    test = flats(60, seed=1).with_columns(pl.col("label") + 5000 * (pl.int_range(60) == 41))
    test[2, "label"] = None
    study = nearwise.study(flats(), test=test, task="regress", **QUICK)
    final, text = study.analyses.final, unescape(re.sub(r"(?s)<style.*</style>|<[^>]*>", " ", study.html()))
    assert f"Always guessing the mean gets an RMSE of {final.baseline.written('rmse')}." in text
    assert text.count("Predicted against true") == 2
    assert study.analyses.mistakes[0].row == 41
    assert "class" not in text + said(study)
    assert json.loads(study.to_json())["chosen"]["rmse"] == final.chosen.error


def test_a_study_warns_where_numbers_are_only_remembered_by_group():
    family, random = np.arange(120) % 6, np.random.default_rng(0)
    labels = np.array([5, 90, 20, 70, 1, 50])[family] + random.normal(size=120)
    study = nearwise.study(pl.DataFrame({"x": family * 100 + random.random(120), "label": labels}), **QUICK)
    (warning,) = (each for each in study.findings if "never seen" in each.headline)
    assert warning.warning
    assert study.to_dict()["unseen_groups"]["rmse"] > 20 * study.analyses.final.chosen.error
