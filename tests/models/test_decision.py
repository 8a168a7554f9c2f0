import json

import numpy as np
import pytest
from sklearn import metrics

from nearwise.errors import InputError
from nearwise.models.base import ModelOutput
from nearwise.models.decision import ANSWERED, DOUBTFUL, IN_BAND, NOVEL, Decision
from nearwise.models.scoring import Confusion, auc
from nearwise.models.settings import Settings

SECOND = np.array([0.1, 0.3, 0.45, 0.6, 0.95])
VIEW = ModelOutput(np.c_[1 - SECOND, SECOND], confidence=np.abs(SECOND - 0.5), novelty=np.arange(5.0))
CALIBRATED = Decision(0.4, (0.1, 0.2), (("a", 0.01),), None, (0.2, None), 3.0)


def test_a_cutoff_belongs_to_the_second_class_and_a_bands_ends_are_answered():
    verdict = Decision(cutoff=0.3, band=(0.3, 0.6)).decide(VIEW)
    assert verdict.labels.tolist() == [0, 1, 1, 1, 1]
    assert verdict.reasons.tolist() == [ANSWERED, ANSWERED, IN_BAND, ANSWERED, ANSWERED]


def test_each_class_has_its_own_threshold_and_remote_rows_are_set_aside_however_sure():
    assert CALIBRATED.decide(VIEW).reasons.tolist() == [ANSWERED, DOUBTFUL, ANSWERED, ANSWERED, NOVEL]


@pytest.mark.parametrize(
    ("decision", "classes", "message"),
    [
        (Decision(cutoff=0.5), "abc", "cutoff= needs two classes"),
        (Decision(band=(4, 5)), "ab", "band= is the probability of class b"),
        (Decision(max_error=(("z", 0.1),)), "ab", "names the class z"),
    ],
)
def test_options_that_do_not_suit_are_refused(decision, classes, message):
    with pytest.raises(InputError, match=message):
        decision.check(Settings("logistic"), tuple(classes))


def test_a_decision_survives_json():
    assert Decision.from_json(json.loads(json.dumps(CALIBRATED.to_json())), ("a", "b")) == CALIBRATED


@pytest.mark.parametrize(
    "damage", [{"thresholds": [0.1]}, {"reach": None}, {"cutoff": np.nan}, {"band": [1]}, {"max_error": []}]
)
def test_a_damaged_decision_is_refused(damage):
    with pytest.raises(ValueError, match=r"thresholds|finite|unpack"):
        Decision.from_json(CALIBRATED.to_json() | damage, ("a", "b"))


@pytest.mark.parametrize("classes", [2, 4])
def test_scores_equal_scikit_learns(classes):
    random = np.random.default_rng(0)
    truth, votes = random.integers(classes, size=300), random.multinomial(4, [1 / classes] * classes, 300) / 4
    answers = votes.argmax(axis=1)
    confusion = Confusion.of(truth, answers, tuple("abcd"[:classes]))
    precision, recall, *_ = metrics.precision_recall_fscore_support(truth, answers)
    assert (confusion.precision, confusion.recall) == (pytest.approx(precision), pytest.approx(recall))
    assert confusion.accuracy == pytest.approx(metrics.accuracy_score(truth, answers))
    expected = metrics.roc_auc_score(truth, votes[:, 1] if classes == 2 else votes, multi_class="ovr")
    assert auc(truth, votes) == pytest.approx(expected)
