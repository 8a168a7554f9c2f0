from dataclasses import replace

import numpy as np
import pytest

from nearwise.errors import InputError
from nearwise.models.decision import ANSWERED, NOVEL, Decision
from nearwise.models.settings import Settings
from tests.made import blobs, examples_of, features_of, survey, trained

MODELS = [
    Settings(),
    Settings("knn"),
    Settings(k=1),
    Settings("linear"),
    Settings("logistic"),
    Settings("forest"),
]
each_model = pytest.mark.parametrize(
    "settings", MODELS, ids=lambda settings: f"{settings.model}-{settings.k}"
)


def at_most(rate, label=None):
    return Decision(max_error=((label, rate),))


def judged(examples, settings, decision, later):
    classifier = trained(examples, settings, decision)
    return classifier.decision.decide(classifier.predict(later))


@each_model
def test_every_model_keeps_the_promise_and_answers_many_rows(settings):
    later = blobs(10_000, seed=1)
    verdict = judged(blobs(2500), settings, at_most(0.07), later.features)
    wrong = verdict.labels != later.labels
    assert wrong[verdict.answered].mean() < 0.07 < 0.12 < wrong.mean()
    assert verdict.answered.mean() > 0.3


@pytest.mark.parametrize("settings", [Settings(k=1, metric="euclidean"), Settings("linear")])
def test_over_many_training_sets_the_promise_holds_as_often_as_it_says(settings):
    later, errors = blobs(4000, apart=2, seed=1000), []
    for seed in range(60):
        try:
            verdict = judged(blobs(500, apart=2, seed=seed), settings, at_most(0.06), later.features)
        except InputError:
            continue
        errors.append((verdict.labels != later.labels)[verdict.answered].mean())
    assert len(errors) >= 50
    assert np.mean(np.array(errors) > 0.06) <= 0.05


def test_a_rate_for_one_class_leaves_the_other_class_alone():
    later = blobs(10_000, seed=1)
    verdict = judged(blobs(3000), Settings("logistic"), at_most(0.04, "1"), later.features)
    assert (later.labels[verdict.answered & (verdict.labels == 1)] != 1).mean() < 0.04
    assert (
        verdict.answered[verdict.labels == 0].mean()
        > 0.99
        > 0.8
        > verdict.answered[verdict.labels == 1].mean()
    )


@each_model
def test_a_row_far_from_all_training_rows_is_set_aside(settings):
    values = np.tile([0, 1, 5, 6], 100) + np.random.default_rng(0).normal(0, 0.1, 400)
    verdict = judged(examples_of(values, values > 3), settings, at_most(0.05), features_of([1e6, 0.0, 6.0]))
    assert verdict.reasons.tolist() == [NOVEL, ANSWERED, ANSWERED]


def test_too_few_rows_gives_the_rows_needed_and_the_rate_that_they_support():
    with pytest.raises(InputError, match=r"at least 2,995 held-out answers.* give 200.* support is 0\.015\."):
        trained(blobs(200, apart=20), Settings("linear"), at_most(0.001))


def test_a_model_that_cannot_reach_the_rate_says_so():
    with pytest.raises(InputError, match="too often wrong"):
        trained(blobs(500, apart=0), Settings("logistic"), at_most(0.05))


def test_the_rows_that_chose_the_settings_do_not_calibrate():
    with pytest.raises(InputError, match=r"give 160\..* 40 rows went to choosing"):
        trained(blobs(200, apart=20), Settings("knn"), at_most(0.001))


def test_held_out_groups_expose_a_model_that_only_recognises_groups():
    random = np.random.default_rng(0)
    groups = np.repeat(np.arange(60), 10)
    values = random.normal(size=(60, 5))[groups] + random.normal(0, 0.01, (600, 5))
    examples, settings = examples_of(values, groups % 2), Settings(k=1, metric="euclidean")
    for marked in (examples, replace(examples, groups=groups)):
        with pytest.raises(InputError, match="cannot be promised"):
            trained(marked, settings, at_most(0.02))


def test_the_blend_holds_out_as_many_rows_as_a_small_rate_needs():
    classifier = trained(blobs(32_000, apart=20), Settings("boosting"), at_most(0.0001))
    assert classifier.decision.thresholds == (None, None)


def test_repeated_visits_of_one_person_do_not_answer_for_a_new_one():
    visits, later = survey(1500), survey(6000, seed=1)
    rows = np.repeat(np.arange(1500), 3)
    verdict = judged(replace(visits.take(rows), groups=rows), Settings(), at_most(0.18), later.features)
    assert (verdict.labels != later.labels)[verdict.answered].mean() < 0.18
    assert verdict.answered.mean() > 0.3
