"""What a study says."""

import re
import shlex
from html import unescape

import numpy as np
import polars as pl
import pytest
from click.testing import CliRunner
from sklearn.metrics import roc_auc_score
from sklearn.naive_bayes import GaussianNB

import nearwise
from nearwise.cli.app import app
from nearwise.commands.study.findings import beware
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
    assert "Gaps in free text or columns left out: 59 in remark." in page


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


def text_of(study):
    return " ".join(unescape(re.sub(r"(?s)<style.*</style>|<[^>]*>", " ", study.html())).split())


def finding(study, words):
    (found,) = (each for each in study.findings if words in each.headline)
    return found


def test_models_meet_unseen_groups_on_the_splits_of_the_headline_and_its_charts_say_so(chartless):
    study = nearwise.study(families()[2:], **QUICK | {"models": "knn,linear", "link": 2})
    unseen, found = study.analyses.unseen, finding(study, "never seen")
    assert found.basis.splits == unseen.rivals.splits == "leaving out one group at a time"
    assert unseen.rivals.results[0].error == unseen.comparison.chosen.error
    assert finding(study, "best model").basis.splits == "5 stratified folds"
    assert "Reliability of the probabilities, on unseen groups" in text_of(study)


def test_a_model_that_was_not_run_has_no_result_anywhere(monkeypatch):
    monkeypatch.setattr("nearwise.commands.compare.candidates.MODELS", ["knn", "blend"])
    analyses = nearwise.study(families()[2:], clusters=2, link=2).analyses
    assert list(dict(analyses.comparison.failures)) == ["blend"]
    assert {result.model for result in analyses.unseen.rivals.results} == {"knn"}


def test_on_many_rows_no_costly_model_runs_once_a_cheap_one_makes_no_mistake(monkeypatch):
    monkeypatch.setattr("nearwise.commands.study.run.LEAN_ROWS", 100)
    comparison = nearwise.study(families()[2:], clusters=2, link=200).analyses.comparison
    assert list(dict(comparison.failures)) == ["logistic", "forest", "blend"]


def test_each_finding_and_the_audit_say_what_sample_they_rest_on(chartless, monkeypatch):
    monkeypatch.setattr("nearwise.commands.study.analyses.AUDITING", (60, 10**9))
    monkeypatch.setattr("nearwise.commands.study.analyses.COMPARING", (90, 10**9))
    study = nearwise.study(noisy(), **QUICK | {"models": "knn,linear"})
    assert all(str(each.basis) in repr(study) for each in study.findings)
    assert study.to_dict()["findings"][0]["basis"]["rows"] == 120
    assert "Next comes" not in study.findings[0].detail
    assert "As good" not in study.findings[0].detail
    assert finding(study, "On the sample").basis.rows == 90
    assert "Audit Measured on 60 of the 120 rows (nearwise audit)." in text_of(study)


@pytest.mark.parametrize(("names", "count"), [(True, "0"), (False, "114")])
def test_duplicates_have_one_count_which_minds_free_text(chartless, names, count):
    rows = noisy().with_columns(x=pl.int_range(120) % 6)
    if names:
        rows = rows.with_columns(name=pl.format("Smith, Mr. John number {} of the town", pl.int_range(120)))
    text = text_of(nearwise.study(rows, models="blend", folds=2, clusters=2))
    assert set(re.findall(r"Duplicates: (\w+)", text) + re.findall(r"(\d+) rows \(\d+%\) repeat", text)) == {
        count
    }


def test_groups_that_are_one_columns_values_are_not_called_natural():
    random = np.random.default_rng(0)
    rows = noisy(400).with_columns(
        **{f"measure {place}": random.normal(size=400) for place in range(5)},
        region=random.choice(list("NESW"), 400),
    )
    said = headlines(nearwise.study(rows, **QUICK))
    assert 'The rows fall into 4 groups, which merely follow "region".' in said
    assert "natural" not in said


def test_names_stay_whole_in_sentences():
    names = [f"sensor_reading_station_north_channel_{place}_mean_of_the_day" for place in ("007", "015")]
    rows = noisy(600).select("label", **{names[0]: pl.col("x"), names[1]: pl.col("x") ** 3})
    said = finding(nearwise.study(rows, **QUICK), "telling")
    assert all(name in said.headline for name in names)
    assert beware('Values of "No. Of Visit" repeat. Mind it.').headline.endswith('"No. Of Visit" repeat.')


def test_warnings_about_the_data_come_first_and_their_advice_can_be_pasted(chartless, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    leaky = {"Paid, in full": pl.col("label"), "Sample ID": pl.format("s{}", pl.int_range(120) // 2)}
    noisy().with_columns(**leaky).write_csv("rows.csv")
    command = shlex.split("study rows.csv --label label --models knn --clusters 2 -o report.html")
    assert CliRunner().invoke(app, command).exit_code == 0
    page = unescape((tmp_path / "report.html").read_text(encoding="utf-8"))
    assert page.index("may leak") < page.index("is given away by") < page.index("The best model")
    advice = re.search("; (--groups .*?) prevents", page)[1], re.search("again with (.*?) to leave", page)[1]
    words = " ".join(advice).replace('""', '\\"')  # how cmd.exe spells a quote
    again = CliRunner().invoke(app, [*command, *shlex.split(words)])
    assert (again.exit_code, "given away" in again.stdout) == (0, False)


def test_a_report_is_not_written_under_the_name_of_another_format(tmp_path):
    with pytest.raises(nearwise.InputError, match=r"End its name in \.html"):
        nearwise.study(noisy(), output=tmp_path / "report.pdf", **QUICK)
    with pytest.raises(nearwise.InputError, match=r"End its name in \.html"):
        nearwise.study(noisy(), **QUICK).save(tmp_path / "report.docx")
    assert not list(tmp_path.iterdir())


def test_a_choice_by_auc_is_judged_by_auc_on_the_test_file_and_states_one_auc():
    rows = noisy(1500).with_columns(
        pl.when(pl.int_range(1500) % 12 == 0).then("label").otherwise(pl.lit("usual"))
    )
    study = nearwise.study(rows[:1000], test=rows[1000:], models="logistic", clusters=2)
    area = roc_auc_score(rows["label"][1000:] == "rare", rows["x"][1000:])
    assert finding(study, "test file").headline == f"On the test file its AUC is {area:.3f}."
    assert headlines(study).count(study.analyses.final.chosen.written()) == 2
