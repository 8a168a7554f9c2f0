"""What a study says."""

from html import unescape

import numpy as np
import polars as pl
import pytest
from sklearn.naive_bayes import GaussianNB

import nearwise
from nearwise.models.blend.folds import inner_splits

QUICK = {"models": "knn", "k": 3, "top": "all", "clusters": 2}


def noisy(rows=120):
    random = np.random.default_rng(0)
    labels = np.arange(rows) % 3 == 0
    return pl.DataFrame({"x": random.normal(size=rows) + labels, "label": np.where(labels, "rare", "usual")})


def families():
    """Six tight groups, each of one class, and two stray rows."""
    family = np.arange(122) % 6
    x = family * 100 + np.random.default_rng(0).uniform(size=122)
    x[:2] = 1000, 2000
    return pl.DataFrame({"x": x, "label": np.where(family % 2, "odd", "even")})


def headlines(study):
    return " ".join(finding.headline for finding in study.findings)


@pytest.fixture
def chartless(monkeypatch):
    monkeypatch.setattr("nearwise.report.page.render", lambda *_, **__: b"")


def test_the_report_carries_every_note_and_warning_and_every_column_left_out(chartless):
    rows = np.arange(120)
    constants = {f"constant{place}": np.ones(120) for place in range(110)}
    frame = noisy().with_columns(
        **constants,
        patient_id=pl.Series([f"p{row // 2}" for row in rows]),
        remark=pl.Series([None if row % 2 else f"seen on day {row}" for row in rows]),
        label=pl.when(pl.Series(rows > 2)).then("label"),
    )
    test = frame[3:20].with_columns(label=pl.lit("other"))
    with pytest.warns(UserWarning, match="may leak|other") as caught:
        study = nearwise.study(frame, test=test, drop=["remark"], **QUICK)
    page = unescape(study.html())
    assert study.warnings == [str(warning.message) for warning in caught]
    assert len(study.warnings) == 2
    assert all(sentence in page for warning in study.warnings for sentence in warning.split(". "))
    assert "Left out 3 rows with no label." in page
    assert ">constant109<" in page
    assert "Gaps in columns left out: 59 in remark." in page


def test_the_score_that_made_the_choice_is_named():
    study = nearwise.study(noisy(), score="balanced", **QUICK)
    accuracy = study.analyses.final.chosen.balanced_accuracy
    assert f"The best model by balanced accuracy scores {accuracy:.2%}" in headlines(study)


def test_a_row_that_many_splits_hold_out_is_one_mistake_at_most():
    study = nearwise.study(noisy(), splits=30, **QUICK)
    assert study.analyses.final.confusion.wrong > 120
    said = " ".join(finding.detail for finding in study.findings).split("commonest mistakes are")[1]
    assert 20 < sum(int(word) for word in said.split() if word.isdecimal()) < 60


def test_stray_rows_are_no_groups_and_every_model_meets_the_unseen_ones(chartless):
    study = nearwise.study(families(), **QUICK | {"models": "knn,linear", "link": 2})
    assert "6 natural groups" in headlines(study)
    assert "6 groups of 20 rows, and 2 stray rows" in repr(study)
    tried = study.to_dict()["unseen_groups_compare"]["results"]
    assert [result["model"] for result in tried] == ["knn", "linear"]
    assert "On groups never seen" in study.html()


@pytest.mark.parametrize("model", ["knn", GaussianNB()])
def test_a_model_may_have_a_title_of_the_users_own(model):
    study = nearwise.study(families(), models={"mine": model}, clusters=2, link=2)
    assert study.analyses.unseen.comparison.chosen.model == "mine"
    assert not any("mine" in command for command in study.commands)


def test_a_switch_that_is_off_anyway_is_not_in_the_commands(tmp_path):
    noisy().write_csv(path := tmp_path / "rows.csv")
    assert not any("scale" in command for command in nearwise.study(path, scale=False, **QUICK).commands)


def test_the_audit_names_a_wrong_label_and_test_rows_that_leak(chartless):
    x = np.random.default_rng(0).uniform(-1, 1, 200)
    x[7] = 0.9
    rows = pl.DataFrame({"x": x, "label": np.where((x > 0) & (np.arange(200) != 7), "high", "low")})
    study = nearwise.study(rows, test=rows[:20], **QUICK)
    assert study.to_dict()["audit"]["suspects"][0]["row"] == 8
    assert "20 of the 20 test rows repeat a training row" in headlines(study)
    assert "The likeliest wrong labels" in study.html()


def test_dates_are_shown_as_dates(chartless):
    days = np.datetime64("2024-01-01") + np.arange(120) * 7 % 120
    study = nearwise.study(noisy().with_columns(day=days.astype(str)), **QUICK)
    assert "2024-01-01 to 2024-04-29, median 2024-02-29" in study.html()
    cells = {row[0]: row[1] for row in study.analyses.mistakes[0].table().rows}
    assert cells["day"] == str(days[study.analyses.mistakes[0].row])


def test_the_slow_model_is_spared_where_another_makes_no_mistake(monkeypatch):
    monkeypatch.setattr("nearwise.commands.compare.candidates.MODELS", ["knn", "blend"])
    study = nearwise.study(families()[2:], clusters=2, link=200)
    assert study.analyses.comparison.failures == (("blend", "a quicker model made no mistake"),)


def test_on_many_rows_the_blend_is_fitted_once_and_on_the_splits_of_the_other_models(monkeypatch):
    held = []

    def noted(examples, seed):
        splits = inner_splits(examples, seed)
        held.append({frozenset(examples.features.values[split.test, 0]) for split in splits})
        return splits

    monkeypatch.setattr("nearwise.commands.study.run.LEAN_ROWS", 400)
    monkeypatch.setattr("nearwise.models.blend.training.inner_splits", noted)
    values = np.random.default_rng(0).normal(size=(400, 5))
    labels = values[:, 0] * values[:, 1] + 0.1 * values[:, 2] + 0.01 * values[:, 4] ** 3
    study = nearwise.study(values, labels, clusters=2)
    comparison = study.analyses.comparison
    folds = np.split(study.analyses.dataset.features.values[comparison.held_out.rows, 0], 4)
    assert len(held) == 2  # the other fit is the audit's
    assert held[0] == set(map(frozenset, folds))
    assert (comparison.chosen.model, comparison.splits) == ("blend", "4 stratified folds")
    assert comparison.chosen.error < 0.3 * comparison.baseline.error
    assert {result.model for result in comparison.results if result.top != "all"} == {"knn", "linear"}
    assert any("compare" in command and "folds=4" in command for command in study.commands)
    assert nearwise.study(values, labels, clusters=2, folds=5).analyses.comparison.splits.startswith("5")
