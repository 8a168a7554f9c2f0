import numpy as np
import pytest

import nearwise
from nearwise.models.base import ModelOutput
from nearwise.models.settings import Settings
from nearwise.models.trust.calibration import Calibration
from tests.made import blobs, examples_of, trained


def overconfident(rows, power, seed=0):
    """Probabilities raised to a power, with labels drawn from the true ones."""
    random = np.random.default_rng(seed)
    true = random.dirichlet(np.ones(3), rows)
    truth = (random.random(rows)[:, None] > true.cumsum(axis=1)).sum(axis=1)
    return true**power / (true**power).sum(axis=1, keepdims=True), truth, true


@pytest.mark.parametrize("power", [0.3, 1, 4])
def test_the_true_probabilities_are_recovered_and_no_answer_changes(power):
    stated, truth, true = overconfident(5000, power)
    found = Calibration.fit(stated, truth, np.ones(5000)).apply(ModelOutput(stated)).probabilities
    assert np.abs(found - true).mean() < 0.02
    assert np.array_equal(found.argmax(axis=1), stated.argmax(axis=1))


@pytest.mark.parametrize(("wrong", "sure"), [(100, 0.9), (0, 0.999)])
def test_one_neighbour_s_vote_becomes_the_share_of_such_votes_that_were_right(wrong, sure):
    votes = np.eye(2)[np.arange(1000) % 2]
    truth = votes.argmax(axis=1) ^ (np.arange(1000) < wrong)
    found = Calibration.fit(votes, truth, np.ones(1000)).apply(ModelOutput(votes)).probabilities
    assert found.max(axis=1) == pytest.approx(sure, abs=0.003)
    assert found.max() < 1


@pytest.mark.parametrize("settings", [Settings(), Settings("knn"), Settings(metric="manhattan")])
def test_mean_confidence_is_the_accuracy_wherever_nearwise_chose(settings):
    new = blobs(5000, 3, seed=1)
    found = trained(blobs(1500, 3), settings).predict(new.features).probabilities
    assert found.max(axis=1).mean() == pytest.approx(np.mean(found.argmax(axis=1) == new.labels), abs=0.025)


def test_a_given_k_yields_the_shares_of_the_vote():
    examples = blobs(200)
    model = nearwise.fit(examples.features.values, examples.labels, k=5)
    shares = model.predict(blobs(200, seed=1).features.values, proba=True).frame["proba_1"]
    assert set(shares) == {0, 0.2, 0.4, 0.6, 0.8, 1}


@pytest.mark.parametrize("model", ["auto", "knn", "forest"])
def test_balanced_weights_find_most_of_a_rare_class(model):
    def rows(seed):
        random = np.random.default_rng(seed)
        labels = random.random(2000) < 0.05
        return examples_of(random.normal(size=(2000, 3)) + np.outer(labels, [1.3, 0, 0]), labels)

    new = rows(1)
    classifier = trained(rows(0), Settings(model, class_weight="balanced"), score="balanced")
    answers = classifier.predict(new.features).probabilities.argmax(axis=1)
    common, rare = (np.mean(answers[new.labels == label] == label) for label in (0, 1))
    assert rare > 0.55
    assert (common + rare) / 2 > 0.62


def test_a_class_of_one_row_does_not_take_over_the_balanced_cut():
    rows, new = blobs(300, apart=3), blobs(1000, apart=3, seed=1)
    examples = examples_of(rows.features.values, np.r_[2, rows.labels[1:]])
    classifier = trained(examples, Settings("forest", class_weight="balanced"), score="balanced")
    assert np.mean(classifier.predict(new.features).probabilities.argmax(axis=1) == new.labels) > 0.95
