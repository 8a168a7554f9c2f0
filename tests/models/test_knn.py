import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from nearwise.errors import InputError
from nearwise.models.knn.model import KnnModel
from nearwise.models.settings import Settings
from nearwise.search.index import Index
from nearwise.search.neighbours import merge
from tests.made import examples_of
from tests.naive_knn import crowded, tied_table

VARIANTS = [
    Settings(k=1),
    Settings(k=4, weights="distance", scale=True),
    Settings(k=5, metric="hamming", class_weight="balanced"),
]


def same(one, other):
    return all(np.array_equal(value, getattr(other, name)) for name, value in vars(one).items())


def line(values, labels=None):
    return examples_of(np.array(values, float), np.zeros(len(values)) if labels is None else labels)


def test_mnist(mnist):
    pixels, labels, queries, truth = mnist
    model = KnnModel.fit(examples_of(pixels, labels), Settings())
    winners = model.tally(examples_of(queries, truth).features, [1, 10]).winners
    assert (winners != truth[:, None]).sum(axis=0).tolist() == [309, 317]


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("settings", VARIANTS)
def test_row_order_and_batches_change_nothing(settings, seed):
    examples, queries = tied_table(seed), tied_table(seed + 9).features
    model = KnnModel.fit(examples, settings)
    shuffled = KnnModel.fit(examples.take(np.random.default_rng(seed).permutation(len(examples))), settings)
    whole = model.predict(queries, confidence=True)
    assert same(whole, shuffled.predict(queries, confidence=True))
    assert np.array_equal(whole.probabilities, model.predict(queries).probabilities)
    assert model.predict(queries.take(slice(7, 8)), confidence=True).confidence == whole.confidence[7]


@pytest.mark.parametrize("seed", range(6))
def test_label_names_change_nothing_where_class_sizes_differ(seed):
    rows, _ = crowded(seed, 45)
    labels = np.random.default_rng(seed).permutation(np.repeat([0, 1, 2], [14, 15, 16]))
    one, other = (KnnModel.fit(examples_of(rows, each), Settings(k=4)) for each in (labels, 2 - labels))
    queries = one.examples.features
    assert one.predict(queries).probabilities == pytest.approx(
        other.predict(queries).probabilities[:, ::-1], abs=1e-14
    )


@pytest.mark.parametrize("settings", VARIANTS)
def test_merged_shards_equal_one_search_also_with_thousands_of_duplicates(settings):
    examples = tied_table(0).take(np.r_[np.arange(60), np.zeros(2000, int)])
    examples.labels[100:700] = 2
    model, queries = KnnModel.fit(examples, settings), examples.features.take(slice(30))

    def search(rows, k):
        parts = []
        for start, end in [(0, 7), (7, 900), (900, 2060)]:
            found = Index(model.rows[start:end], model.searched[1], collapse=False).search(rows, k)
            parts.append(replace(found, rows=found.rows + start))
        return merge(parts, k)

    assert same(model.predict_with(search, queries, confidence=True), model.predict(queries, confidence=True))


def test_leaving_a_row_out_equals_fitting_without_it():
    examples, settings = examples_of(*crowded(1, 90)), Settings(k=3, metric="euclidean")
    found = KnnModel.fit(examples, settings).predict_left_out(np.arange(8), confidence=True)
    for row in range(8):
        without = KnnModel.fit(examples.take(np.arange(90) != row), settings)
        expected = without.predict(examples.features.take(slice(row, row + 1)), confidence=True)
        assert np.array_equal(found.probabilities[row], expected.probabilities[0])
        assert found.confidence[row] == expected.confidence[0]


def test_at_k_1_confidence_falls_towards_the_other_class_and_novelty_grows_with_distance():
    model = KnnModel.fit(line([0, 1, 5, 6], [0, 0, 1, 1]), Settings(k=1))
    found = model.predict(line([1, 1.5, 2, 2.5, 2.9, 1e6]).features, confidence=True)
    assert (np.diff(found.confidence[:5]) < 0).all()
    assert found.novelty == pytest.approx([0, 0.5, 1, 1.5, 1.9, 1e6 - 6])


@pytest.mark.parametrize("settings", VARIANTS)
def test_the_voters_add_up_to_the_votes(settings):
    model, query = KnnModel.fit(tied_table(0), settings), tied_table(1).features.take(slice(1))
    rows, distances, votes = model.voters(query)
    assert (np.diff(distances) >= 0).all()
    assert np.bincount(model.examples.labels[rows], votes, 3) == pytest.approx(model.predict(query).votes[0])


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine", "hamming", "gower"])
def test_a_restored_model_answers_alike(metric):
    gaps = metric in ("hamming", "gower")
    model, queries = (
        KnnModel.fit(tied_table(0, gaps=gaps), Settings(metric=metric, scale=True)),
        tied_table(1, gaps=gaps).features,
    )
    assert same(
        KnnModel.restore(model.settings, model.schema, model.arrays()).predict(queries),
        model.predict(queries),
    )


@pytest.mark.parametrize("name", ["rows", "searched", "labels", "weights", "centres", "marked", "indicators"])
@pytest.mark.parametrize("harm", [lambda array: None, np.atleast_3d, lambda array: array.astype(complex)])
def test_wrong_arrays_are_refused(name, harm):
    model = KnnModel.fit(tied_table(0), Settings())
    with pytest.raises(InputError, match=name):
        KnnModel.restore(model.settings, model.schema, {**model.arrays(), name: harm(model.arrays()[name])})


def test_labels_and_k_out_of_range_are_refused():
    model = KnnModel.fit(tied_table(0), Settings())
    with pytest.raises(InputError, match="labels"):
        KnnModel.restore(
            model.settings, model.schema, {**model.arrays(), "labels": model.examples.labels + 1}
        )
    with pytest.raises(InputError, match="its k"):
        KnnModel.restore(replace(model.settings, k=61), model.schema, model.arrays())
    with pytest.raises(InputError, match="k = 61"):
        KnnModel.fit(tied_table(0), Settings(k=61))


def test_mapped_rows_are_not_copied_into_memory(tmp_path, monkeypatch):
    monkeypatch.setattr("nearwise.models.knn.metric._BLOCK", 50)
    monkeypatch.setattr("nearwise.formats.matrices.IN_MEMORY", 50)
    for gaps in (False, True):
        examples = tied_table(0, gaps=gaps)
        np.save(tmp_path / f"{gaps}.npy", examples.features.values)
        mapped = replace(examples.features, values=np.load(tmp_path / f"{gaps}.npy", mmap_mode="r"))
        model = KnnModel.fit(replace(examples, features=mapped), Settings())
        assert isinstance(model.rows.base if gaps else model.rows, np.memmap)
        assert (model.rows is mapped.values) != gaps
        assert np.array_equal(
            model.rows[:, :4], np.nan_to_num(mapped.values, nan=model.fitted_metric.centres[0])
        )


def test_choosing_and_voting_do_not_import_scikit_learn():
    code = "import sys, nearwise.selection.auto; sys.exit('sklearn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
