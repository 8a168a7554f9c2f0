import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse

from nearwise.errors import InputError
from nearwise.search.index import Index
from nearwise.search.metric import Metric
from nearwise.search.sparse import SparseIndex
from tests.search.test_index import lists, random_case


@given(seed=st.integers(0, 2**32), density=st.sampled_from([0, 0.02, 0.3, 1]))
@settings(max_examples=200)
def test_sparse_rows_give_the_answers_of_dense_ones_to_the_bit(seed, density):
    rows, queries, k, metric = random_case(seed, metrics=("euclidean", "manhattan", "cosine"))
    random = np.random.default_rng(seed)
    rows, queries = (
        part.astype(np.float64) * (random.random(part.shape) < density) for part in (rows, queries)
    )
    dense, index = Index(rows, metric, collapse=False), SparseIndex(sparse.coo_array(rows), metric)
    asked = sparse.csr_matrix(queries) if seed % 2 else queries
    nearest = dense.nearest(queries, k)
    np.testing.assert_array_equal(index.nearest(asked, k), nearest)
    assert lists(index.search(asked, k)) == lists(dense.search(queries, k))
    radius = metric.distances(nearest[1])[0, -1]
    assert lists(index.within(asked, radius)) == lists(dense.within(queries, radius))


def test_lists_longer_than_a_block_holds_all_arrive():
    index = pickle.loads(pickle.dumps(SparseIndex(sparse.eye_array(3000), Metric("cosine"))))
    assert (index.search(sparse.eye_array(100, 3000), 2).counts == 3000).all()


def test_a_gap_is_refused():
    with pytest.raises(InputError, match="finite"):
        SparseIndex(sparse.csr_array([[np.nan, 0]]), Metric())
