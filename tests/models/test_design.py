from dataclasses import replace

import numpy as np
import pytest

from nearwise.errors import InputError
from nearwise.models.design import MOST_CATEGORIES, Design
from tests.made import features_of


def test_numbers_are_standardised_gaps_flagged_and_categories_spread_commonest_first():
    training = features_of([[1, 7, 2], [3, 7, 2], [np.nan, 7, 0]], categories={2: 3})
    later = features_of([[4, 9, 2], [np.nan, np.nan, 0], [2, 7, 1], [2, 7, -1]], categories={2: 3})
    design = Design.learn(training)
    assert design.matrix(later).tolist() == [[2, 2, 0, 1, 0], [0, 0, 1, 0, 1], [0] * 5, [0] * 5]
    assert design.ordinal(later)[:, 2].tolist() == [0, 1, 4, 4]
    assert np.isnan(design.ordinal(later)[1, :2]).all()
    assert design.novelty(later).tolist() == [8**0.5, 0, 3, 3]


def test_pixels_share_one_scale():
    features = features_of(np.array([[0, 0, 0, 0], [200, 2, 0, 0]], np.uint8), image=(2, 2))
    assert Design.learn(features).matrix(features)[1].tolist() == [0.5, 0.005, 0, 0]


def test_extreme_and_constant_columns_stay_finite():
    features = features_of([[1e300, 1e-300, 0.1, np.nan], [-1e300, 3e-300, 0.1, np.nan]] * 3)
    np.testing.assert_allclose(Design.learn(features).matrix(features)[0], [1, -1, 0, 0, 1])


def test_a_matrix_that_cannot_fit_in_memory_is_refused_before_it_is_made():
    features = features_of(np.eye(1000))
    huge = replace(features, values=np.broadcast_to(features.values[0], (10**11, 1000)))
    with pytest.raises(InputError, match="MB of memory"):
        Design.learn(features).matrix(huge)


def test_thousands_of_categories_do_not_widen_the_matrix():
    features = features_of(np.arange(5000.0), categories={0: 5000})
    assert Design.learn(features).matrix(features).shape == (5000, MOST_CATEGORIES)
