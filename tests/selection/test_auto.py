from dataclasses import replace

import numpy as np
import pytest

from nearwise.models.plan import Plan
from nearwise.models.settings import Settings
from nearwise.models.splits import LeaveOneOut
from nearwise.selection import auto
from nearwise.selection.auto import KS
from tests.made import examples_of, trained
from tests.naive_knn import tied_table, validate

KNN = Settings("knn")


def choose(examples, settings, score="error", barred=None):
    return auto.choose(replace(Plan.of(examples), barred=barred), settings, score)


def noisy(seed, count=400, stretch=(1, 1), share=0.5):
    """The first column tells the class, imperfectly; the second is noise."""
    random = np.random.default_rng(seed)
    labels = (random.random(count) < share).astype(int)
    return examples_of((random.normal(size=(count, 2)) + np.outer(labels, [2, 0])) * stretch, labels)


def error(examples, settings, score="error"):
    return trained(examples, settings, score=score).expectation.error


def test_k_has_the_least_error_that_the_naive_loop_finds(caplog):
    examples, settings = noisy(0, 50), Settings(metric="euclidean")
    with caplog.at_level("INFO", "nearwise"):
        choice, expected = choose(examples, settings), error(examples, settings)
    errors = [
        np.mean(
            np.vstack(list(validate(examples, replace(settings, k=k), LeaveOneOut(50)))).argmax(1)
            != examples.labels
        )
        for k in KS
    ]
    assert (choice.settings.k, expected) == (KS[np.argmin(errors)], pytest.approx(min(errors)))
    assert choice.model.settings == choice.settings
    assert f"knn, k = {choice.settings.k}, euclidean distance" in caplog.text


def test_a_table_gets_the_blend_and_its_expected_error(caplog):
    with caplog.at_level("INFO", "nearwise"):
        classifier = trained(noisy(0), Settings())
    model, expected = classifier.model, classifier.expectation.error
    assert (model.settings, expected) == (Settings("blend"), pytest.approx(0.16, abs=0.04))
    assert model.summary in caplog.text
    assert f"Expect about {expected:.1%} wrong" in classifier.expectation.in_words


def test_a_few_rows_all_right_do_not_promise_perfection():
    classifier = trained(examples_of(np.r_[0:10, 50:60], np.arange(20) // 10), KNN)
    assert "0.00% wrong (0.00% to 16.11%)" in classifier.expectation.in_words


def test_scaling_is_chosen_only_where_it_helps():
    assert choose(noisy(0, stretch=(1, 1000)), Settings(k=5)).settings == Settings(
        "knn", 5, "euclidean", True
    )
    assert error(noisy(0, stretch=(1000, 1)), Settings(k=5), "auc") < 0.25
    assert not choose(noisy(0, stretch=(1, 1000)), Settings(metric="euclidean")).settings.scale
    assert choose(tied_table(0), KNN).settings.metric == "gower"


@pytest.mark.parametrize("settings", [Settings("forest"), Settings("knn", 3, "cosine")])
def test_nothing_is_chosen_where_nothing_is_open(settings):
    choice = choose(noisy(0), settings)
    assert (choice.settings, choice.held_out) == (settings, None)


@pytest.mark.parametrize("count", [1, 2, 3])
def test_the_fewest_rows_get_a_model(count):
    examples = examples_of(np.arange(count), np.arange(count) % 2)
    assert trained(examples, KNN).model.settings.k == 1


@pytest.mark.parametrize("score", ["error", "balanced", "auc"])
def test_a_sample_does_not_depend_on_row_order_and_foretells_the_error(score, monkeypatch):
    monkeypatch.setattr("nearwise.selection.auto.SAMPLE", 1000)
    examples, later = noisy(0, 4000, share=0.1), noisy(1, 4000, share=0.1)
    assert len(choose(examples, KNN, score).held_out.rows) == pytest.approx(1000, abs=110)
    first = trained(examples, KNN, score=score)
    shuffled = trained(examples.take(np.random.default_rng(0).permutation(4000)), KNN, score=score)
    assert (first.model.settings, first.expectation) == (shuffled.model.settings, shuffled.expectation)
    answers = first.predict(later.features).probabilities.argmax(axis=1)
    assert first.expectation.error == pytest.approx(np.mean(answers != later.labels), abs=0.025)


def test_a_balanced_score_keeps_k_small_enough_to_find_a_rare_class():
    examples = noisy(0, 1500, share=0.02)
    assert choose(examples, KNN, "balanced").settings.k < choose(examples, KNN).settings.k


def test_only_the_rows_offered_are_scored():
    assert choose(noisy(0), KNN, barred=np.arange(400) % 2 == 1).held_out.rows.tolist() == list(
        range(0, 400, 2)
    )


@pytest.mark.parametrize("column", ["groups", "times"])
def test_near_copies_do_not_flatter_the_error_with_or_without_a_column_that_marks_them(column):
    copies = np.repeat(np.arange(200), 3)
    examples = noisy(0, 200).take(copies)
    examples.features.values[:] += np.random.default_rng(0).normal(0, 1e-6, (600, 2))
    assert error(examples, KNN) > 0.1
    assert error(replace(examples, **{column: copies}), KNN) > 0.1


@pytest.mark.parametrize("groups", [None, np.arange(600) % 7])
def test_digits_get_the_shape_model_unless_k_is_given(mnist, groups):
    digits = examples_of(mnist[0][:600], mnist[1][:600], image=(28, 28))
    grouped = replace(digits, groups=groups)
    best, plain = choose(grouped, Settings()), choose(grouped, KNN)
    assert (best.settings.model, best.model.settings) == ("shape", best.settings)
    assert error(grouped, Settings()) < error(grouped, plain.settings) / 2
    assert choose(digits, Settings(k=10)).settings == Settings("knn", 10, "euclidean")


def test_pictures_that_differ_only_in_brightness_get_knn():
    labels = np.arange(100) % 2
    pictures = np.random.default_rng(0).integers(0, 60, (100, 64)) + 150 * labels[:, None]
    chosen = trained(examples_of(pictures.astype(np.uint8), labels, image=(8, 8)), Settings())
    assert (chosen.model.settings.model, chosen.expectation.error) == ("knn", 0)
