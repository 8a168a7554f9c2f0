import numpy as np
import pytest
from PIL import Image, ImageDraw
from threadpoolctl import threadpool_limits

from nearwise import InputError
from nearwise.images.shapes import LENGTH, View, shapes_of
from nearwise.models.sample import sample_digits
from nearwise.models.settings import Settings
from nearwise.models.shape.model import ShapeModel
from nearwise.search.index import Index
from nearwise.search.metric import Metric
from tests.made import examples_of, features_of

FIELDS = ("probabilities", "votes", "confidence", "novelty")


def pictures(values):
    return features_of(values, np.shape(values)[1:])


def fitted(values, labels, **settings):
    return ShapeModel.fit(examples_of(values, labels, values.shape[1:]), Settings("shape", **settings))


def same(one, other):
    return all(np.array_equal(getattr(one, name), getattr(other, name)) for name in FIELDS)


def wrong(model, values, labels):
    return np.mean(model.predict(pictures(values)).probabilities.argmax(axis=1) != labels)


@pytest.fixture(scope="module")
def digits():
    sample = sample_digits()
    return sample.features.values.reshape(-1, 28, 28), sample.labels


@pytest.fixture(scope="module")
def model(digits):
    return fitted(digits[0][::5], digits[1][::5])


@pytest.fixture(scope="module")
def later(digits):
    return pictures(digits[0][1::10])


@threadpool_limits.wrap(limits=1)
def test_answers_are_those_of_the_plain_formula(model, later):
    training, targets = model.shapes.astype(float), np.eye(10)[model.labels]

    def scores(keys, k):
        near = np.flatnonzero(keys < np.sort(keys)[k])
        rows = training[near]
        between = (rows**2).sum(axis=1) + (rows**2).sum(axis=1)[:, None] - 2 * rows @ rows.T
        gram = np.exp(-2 * between / LENGTH**2) + 0.05 * np.eye(len(near))
        mean = targets[near].mean(axis=0)
        return mean + np.exp(-2 * keys[near] / LENGTH**2) @ np.linalg.solve(gram, targets[near] - mean)

    expected, refitted = [], 0
    for query in model.queries(later):
        keys = ((training - query) ** 2).sum(axis=1)
        first = scores(keys, 32)
        doubtful = np.ptp(np.sort(first)[-2:]) < 0.4
        refitted += doubtful
        odds = np.exp(9 * (scores(keys, 256) if doubtful else first))
        expected.append(odds / odds.sum())
    assert 5 < refitted < 100
    assert model.predict(later).probabilities == pytest.approx(np.array(expected), abs=1e-8)


def test_answers_depend_on_neither_batch_nor_row_order(model, later):
    whole = model.predict(later, confidence=True)
    shuffled = model.take(np.random.default_rng(0).permutation(1000))
    assert same(shuffled.predict(later, confidence=True), whole)
    for row in np.argsort(whole.confidence)[[0, 1, -1]]:
        alone = model.predict(later.take([row]), confidence=True)
        assert all(np.array_equal(getattr(alone, name)[0], getattr(whole, name)[row]) for name in FIELDS)


def test_judging_a_full_search_gives_the_same(model, later):
    found = model.index.search(model.queries(later), model.k)
    assert same(model.predict_neighbours(found, confidence=True), model.predict(later, confidence=True))


def test_leaving_one_out_equals_fitting_without_it(model):
    held_out = model.predict_left_out(np.arange(1000), confidence=True)
    for row in np.argsort(held_out.confidence)[[0, 1, 2, 500, -1]]:
        naive = model.take(np.arange(1000) != row).predict_shapes(model.shapes[[row]], confidence=True)
        assert all(np.array_equal(getattr(naive, name)[0], getattr(held_out, name)[row]) for name in FIELDS)


def test_joined_models_answer_as_one(model, later):
    joined = model.take(slice(300)).joined(model.take(slice(300, None)))
    assert same(joined.predict(later, confidence=True), model.predict(later, confidence=True))


def test_the_voters_says_make_the_answer(model, later):
    seen = model.predict(later, confidence=True)
    for row, count in zip(np.argsort(seen.confidence)[[0, -1]], (256, 32), strict=True):
        rows, distances, says = model.voters(later.take([row]))
        odds = np.exp(9 * np.bincount(model.labels[rows], says, 10))
        assert len(rows) == count
        assert distances[0] == seen.novelty[row]
        assert odds / odds.sum() == pytest.approx(seen.probabilities[row])


def test_confidence_is_continuous_and_low_for_mistakes(model, later, digits):
    seen = model.predict(later, confidence=True)
    mistaken = seen.probabilities.argmax(axis=1) != digits[1][1::10]
    assert len(np.unique(seen.confidence)) == len(later)
    assert np.median(seen.confidence[mistaken]) < np.quantile(seen.confidence, 0.05)


def test_blanks_and_noise_are_remote(model, later):
    strange = [np.zeros((28, 28)), *np.random.default_rng(0).random((5, 28, 28))]
    usual = model.predict(later, confidence=True).novelty
    assert model.predict(pictures(strange), confidence=True).novelty.min() > np.quantile(usual, 0.99)


@pytest.mark.parametrize("order", [1, -1])
def test_many_identical_rows_all_vote(digits, order):
    values = np.concatenate([np.zeros((2000, 28, 28), np.uint8), digits[0][:50]])
    labels = np.repeat(["a", "b", "c"], [900, 1100, 50])
    seen = fitted(values[::order], labels[::order]).predict(pictures(values[:1]))
    assert seen.votes.tolist() == [[900, 1100, 0]]
    assert seen.probabilities.argmax() == 1


def test_one_example_a_class_is_enough(digits):
    model = fitted(digits[0][::500], digits[1][::500])
    assert wrong(model, digits[0][::500], digits[1][::500]) == 0
    assert wrong(model, digits[0][1::10], digits[1][1::10]) < 0.35
    assert fitted(digits[0][:1], ["only"]).predict(pictures(digits[0][-2:])).probabilities.tolist() == [
        [1],
        [1],
    ]


def test_balancing_finds_more_of_a_rare_class(digits):
    values, labels = digits
    rows = np.concatenate([np.flatnonzero(labels == 4), np.flatnonzero(labels == 9)[:4]])
    nines = values[labels == 9][4:]
    plain, balanced = (
        wrong(fitted(values[rows], labels[rows], class_weight=weight), nines, 1)
        for weight in (None, "balanced")
    )
    assert balanced < plain / 2


def test_place_size_and_tilt_can_be_what_tells_classes_apart():
    rng = np.random.default_rng(0)

    def symbol(kind):
        picture = Image.new("L", (96, 96))
        boxes = [(18, 18, 78, 78), (34, 34, 62, 62), (34, 6, 62, 34), (30, 14, 66, 82), (66, 14, 30, 82)]
        box = (boxes[kind] + rng.integers(-4, 5, 4)).tolist()
        draw = ImageDraw.Draw(picture)
        draw.ellipse(box, outline=255, width=5) if kind < 3 else draw.line(box, 255, 5)
        return np.asarray(picture.reduce(3))

    labels = np.arange(400) % 5
    values = np.stack([symbol(kind) for kind in labels])
    assert wrong(fitted(values[:200], labels[:200]), values[200:], labels[200:]) == 0


def test_a_file_brings_its_own_definition_of_the_features(model, later, digits):
    views = [View(1, 20, 18, 8, 5, 100)]
    arrays = {
        **model.arrays(),
        "views": np.array(views, np.int32),
        "shapes": shapes_of(digits[0][::5], views),
    }
    restored = ShapeModel.restore(model.settings, model.schema, arrays)
    assert restored.queries(later).shape == (500, 200)
    assert wrong(restored, digits[0][1::10], digits[1][1::10]) < 0.04


@pytest.mark.parametrize(
    ("name", "spoil"),
    [
        ("shapes", lambda array: array[:, :-1]),
        ("shapes", lambda array: array.astype(np.int8)),
        ("labels", lambda array: array + 1),
        ("pixels", lambda array: array[1:]),
        ("views", lambda array: array * 0),
        ("views", lambda array: array + 1000),
        ("fit", lambda array: array * np.nan),
    ],
)
def test_wrong_arrays_are_refused(model, name, spoil):
    arrays = {**model.arrays(), name: spoil(model.arrays()[name])}
    with pytest.raises(InputError, match=name):
        ShapeModel.restore(model.settings, model.schema, arrays)


def test_rows_that_are_no_pictures_are_refused():
    with pytest.raises(InputError, match="image_size="):
        ShapeModel.fit(sample_digits().select(range(10)), Settings("shape"))


def test_mnist_and_what_it_teaches_about_usps(mnist, usps):
    model = fitted(mnist[0].reshape(-1, 28, 28), mnist[1])
    assert wrong(model, mnist[2].reshape(-1, 28, 28), mnist[3]) <= 0.0040
    assert wrong(model, -usps[2].reshape(-1, 16, 16), usps[3]) <= 0.025


def test_usps(usps):
    assert wrong(fitted(usps[0].reshape(-1, 16, 16), usps[1]), usps[2].reshape(-1, 16, 16), usps[3]) <= 0.019


@pytest.mark.parametrize(("name", "side"), [("optdigits/optdigits.tra", 8), ("semeion/semeion.data", 16)])
def test_other_digits_get_under_half_the_error_of_plain_neighbours(data, name, side):
    table = np.loadtxt(data / "other-digits" / name, delimiter="," if side == 8 else None)
    values, rest = table[:, : side**2].copy(), table[:, side**2 :]
    labels = rest[:, 0] if side == 8 else rest.argmax(axis=1)
    held_out = fitted(values.reshape(-1, side, side), labels).predict_left_out(np.arange(len(labels)))
    plain = labels[Index(values, Metric()).nearest(values, 2)[0][:, 1]]
    assert np.mean(held_out.probabilities.argmax(axis=1) != labels) < np.mean(plain != labels) / 2
