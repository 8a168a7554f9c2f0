from dataclasses import replace

import numpy as np
import pytest
from scipy import stats
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import cross_validate
from sklearn.svm import LinearSVC

from nearwise.commands.compare.candidates import Experiment
from nearwise.commands.compare.scores import HeldOutRows, Scores
from nearwise.commands.compare.validation import compare_models
from nearwise.errors import InputError
from nearwise.models.decision import Decision
from nearwise.models.settings import Settings
from nearwise.models.splits import Validation
from tests.made import blobs, examples_of, mixed


def test_by_default_every_model_that_suits_meets_the_baseline():
    found = compare_models(mixed(), Experiment(validation=Validation(2)))
    assert {trial.model for trial in found.results} == {"knn", "linear", "logistic", "forest", "blend"}
    assert found.chosen.error == min(trial.error for trial in found.results) == found.confusion.error
    assert (found.baseline.error, found.baseline.auc, found.baseline.balanced_accuracy) == (0.5, 0.5, 0.5)
    assert not found.failures


@pytest.mark.parametrize("estimator", [LogisticRegression(class_weight={0: 1, 1: 3}), LinearSVC()])
def test_an_estimators_scores_are_scikit_learns_on_the_same_splits(estimator):
    examples, validation = blobs(), Validation(splits=6)
    (trial,) = compare_models(examples, Experiment([estimator], validation=validation)).results
    splits = [(split.train, split.test) for split in validation.split(examples)]
    expected = cross_validate(
        estimator, examples.features.values, examples.labels, cv=splits, scoring=["accuracy", "roc_auc"]
    )
    assert trial.model == type(estimator).__name__
    assert trial.error == pytest.approx(1 - expected["test_accuracy"].mean())
    assert trial.variance == pytest.approx(expected["test_accuracy"].var(ddof=1))
    assert trial.auc == pytest.approx(expected["test_roc_auc"].mean())
    assert not hasattr(estimator, "coef_")


def test_an_estimator_gets_categories_and_gaps_as_numbers():
    ours, theirs = compare_models(
        mixed(), Experiment({"ours": "logistic", "theirs": LogisticRegression(tol=1e-8)})
    ).results
    assert (ours.model, theirs.model) == ("ours", "theirs")
    assert ours.error == theirs.error < 0.25


def test_a_gap_in_the_test_rows_changes_neither_the_validation_nor_the_choice():
    plan, test = Experiment(["knn", "linear", LogisticRegression(C=0.01)], ks=(5,)), blobs(seed=1)
    test.features.values[2, 1] = np.nan
    alone, tested = compare_models(blobs(), plan), compare_models(blobs(), plan, test)
    assert [(t.name, t.error, t.auc) for t in tested.results] == [
        (t.name, t.error, t.auc) for t in alone.results
    ]
    assert [trial.test_error is None for trial in tested.results] == [True, False, True]
    assert tested.warnings[0].startswith('knn could not label the test rows. Row 3, column "x1": a gap')


def test_numbers_too_large_for_a_distance_stop_only_knn():
    examples = blobs()
    examples.features.values[:] *= 1e200
    found = compare_models(examples, Experiment(["knn", "linear"]))
    assert (found.chosen.model, list(dict(found.failures))) == ("linear", ["knn"])


def test_what_cannot_run_is_named_and_the_rest_go_on():
    plan = Experiment(["knn", "shape", LogisticRegression(C=-1)], ks=(3, 97), tops=("all", 9))
    found = compare_models(blobs(), plan)
    assert [trial.name for trial in found.results] == ["knn (k = 3)"]
    reasons = dict(found.failures)
    assert "96 training rows" in reasons["knn (k = 97)"]
    assert "needs pictures" in reasons["shape"]
    assert "'C' parameter" in reasons["LogisticRegression"]
    assert "only 4 columns" in reasons["top 9"]
    with pytest.raises(InputError, match=r"No model could be run.*k = 97"):
        compare_models(blobs(), Experiment(["knn"], ks=(97,)))


def test_columns_are_ranked_inside_each_split_so_noise_cannot_look_useful():
    random = np.random.default_rng(0)
    examples = examples_of(random.integers(2, size=(60, 1500), dtype=np.uint8), np.arange(60) % 2)
    found = compare_models(examples, Experiment(["logistic"], tops=(15,)))
    assert found.chosen.error > 0.35
    leaked = examples.select([int(name[1:]) for name in found.chosen.columns])
    assert compare_models(leaked, Experiment(["logistic"])).chosen.error < 0.2


def test_the_test_rows_are_scored_but_never_choose():
    plan, test = Experiment(["knn", "linear"], ks=(1, 15)), blobs(seed=1)
    flipped = examples_of(test.features.values, 1 - test.labels)
    one, other = (compare_models(blobs(), plan, rows) for rows in (test, flipped))
    assert one.chosen.name == other.chosen.name
    assert [trial.test_error for trial in one.results] == pytest.approx(
        [1 - t.test_error for t in other.results]
    )
    assert np.mean(one.test.answers != one.test.truth) == one.chosen.test_error


def test_groups_and_time_show_what_random_folds_hide():
    groups = np.repeat(np.arange(40), 5)
    examples = examples_of(groups + np.random.default_rng(0).uniform(0, 0.6, 200), groups % 2)
    plan = Experiment(["knn"], ks=(1,))
    assert compare_models(examples, plan).chosen.error < 0.05
    for found in (
        compare_models(replace(examples, groups=groups), plan),
        compare_models(replace(examples, times=groups), plan),
    ):
        assert found.chosen.error > 0.4
        assert "does not beat always guessing" in found.warnings[0]


def test_a_rare_class_is_warned_of_and_the_score_changes_the_choice():
    examples = blobs(1200, apart=0.9)
    examples = examples.take((examples.labels == 0) | (np.arange(1200) < 80))
    by_error, balanced = (
        compare_models(examples, Experiment(["knn"], ks=(1, 31), score=score))
        for score in ("error", "balanced")
    )
    assert (by_error.chosen.k, balanced.chosen.k) == (31, 1)
    assert """of "1". If they matter, add class_weight='balanced' and score=""" in by_error.warnings[-1]
    weighted = Experiment(["logistic"], settings=Settings(class_weight="balanced"), score="balanced")
    assert not compare_models(examples, weighted).warnings


@pytest.mark.parametrize("rows", [2, 3, 30])
def test_tiny_classes_do_not_stop_it(rows):
    labels = np.arange(rows) % 2
    labels[-1] = 2
    found = compare_models(
        examples_of(np.arange(float(rows)), labels), Experiment(["knn", "linear", "logistic"])
    )
    assert not found.failures
    assert found.confusion.recall[-1] == 0


def test_leave_one_out_skips_slow_models_unless_they_are_named():
    found = compare_models(blobs(250), Experiment(validation=Validation("loo"), score="auc"))
    assert [name for name, _ in found.failures] == ["logistic", "forest", "blend"]
    assert found.chosen.auc == max(trial.auc for trial in found.results) > 0.85
    assert (
        compare_models(blobs(20), Experiment(["logistic"], validation=Validation("loo"))).confusion.rows == 20
    )


def test_differences_are_tested_with_the_correction_for_overlapping_splits():
    labels = np.arange(500, dtype=np.int32) % 2
    examples = examples_of(labels[:, None], labels)
    examination = HeldOutRows(examples, Validation(splits=30).split(examples))
    random = np.random.default_rng(0)
    good, near, bad = marks = [Scores(examination) for _ in range(3)]
    for each, rate in zip(marks, (0.1, 0.13, 0.2), strict=True):
        each.row_losses = random.random(len(examination.rows)) < rate
    assert stats.ttest_rel(good.losses("error"), near.losses("error")).pvalue < 0.01
    assert (near.differs_from(good, "error"), bad.differs_from(good, "error")) == (False, True)


def test_a_cutoff_applies_to_the_models_whose_scores_can_reach_it():
    examples = examples_of(blobs().features.values, blobs().labels * 5 + 2)

    def errors(cutoff):
        plan = Experiment(["linear", "logistic"], decision=Decision(cutoff))
        return [trial.error for trial in compare_models(examples, plan).results]

    linear, logistic = errors(None)
    assert errors(6.5)[0] > linear == errors(0.95)[0]
    assert errors(0.95)[1] > logistic == errors(6.5)[1]
    with pytest.raises(InputError, match="from 0 to 1"):
        compare_models(examples, Experiment(["logistic"], decision=Decision(4.5)))


def test_error_falls_as_fewer_rows_are_answered():
    plan = Experiment(["knn"], ks=(1,), decision=Decision(max_error=((None, 0.1),)))
    found = compare_models(blobs(1500), plan)
    shares, errors = found.held_out.coverage(2)
    assert (shares.tolist(), errors[1]) == (pytest.approx([0.5, 1], abs=0.01), found.chosen.error)
    held = found.held_out
    assert errors[0] < errors[1] / 2
    assert (held.truth != held.answers)[held.answered].mean() < 0.1 < found.chosen.error
