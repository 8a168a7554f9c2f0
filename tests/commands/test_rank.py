import numpy as np
import pytest
from scipy import stats
from sklearn.feature_selection import chi2 as chi2_of_counts

from nearwise.commands.rank.ranking import rank_columns
from nearwise.errors import InputError
from tests.made import examples_of


@pytest.mark.parametrize("categories", [None, {0: 3}])
def test_a_column_whose_class_totals_are_equal_still_shows_its_dependence(categories):
    ranking = rank_columns(
        examples_of(np.tile([0, 2, 1, 1], 10), np.tile([0, 0, 1, 1], 10), categories=categories)
    )
    assert (ranking.chi2[0], ranking.cramers_v[0]) == pytest.approx((40, 1))


def test_the_statistics_are_scipys():
    random = np.random.default_rng(0)
    labels = random.integers(4, size=300)
    values = (random.integers(5, size=(300, 3)) + labels[:, None] * [0, 1, 2]) % 7
    ranking = rank_columns(examples_of(values, labels, categories=dict.fromkeys(range(3), 7)))
    for column in range(3):
        table = stats.contingency.crosstab(values[:, column], labels).count
        test = stats.chi2_contingency(table, correction=False)
        found = ranking.chi2[column], ranking.p[column], ranking.freedom[column], ranking.cramers_v[column]
        assert found == pytest.approx(
            (test.statistic, test.pvalue, test.dof, stats.contingency.association(table))
        )


def test_counts_are_scikit_learns():
    random = np.random.default_rng(0)
    labels = random.integers(3, size=200)
    values = random.poisson(3 + labels[:, None] * [0, 0.3, 1], (200, 3))
    ranking = rank_columns(examples_of(values, labels), "counts")
    np.testing.assert_allclose([ranking.chi2, ranking.p], chi2_of_counts(values, labels))
    assert ranking.order.tolist() == [2, 1, 0]


def test_negative_counts_are_refused_by_name():
    with pytest.raises(InputError, match='"x1" has negative'):
        rank_columns(examples_of([[1, 1], [2, -1]], [0, 1]), "counts")


@pytest.mark.parametrize("seed", range(5))
def test_many_categories_do_not_win_by_that_alone(seed):
    random = np.random.default_rng(seed)
    labels = random.integers(2, size=1000)
    weak = labels ^ (random.random(1000) < 0.38)
    values = np.c_[np.arange(1000), random.integers(400, size=1000), weak]
    ranking = rank_columns(examples_of(values, labels, categories={0: 1000, 1: 400, 2: 2}))
    assert ranking.chi2.argmin() == ranking.order[0] == 2


def test_bins_depend_only_on_the_order_of_the_numbers():
    random = np.random.default_rng(0)
    labels = random.integers(3, size=500)
    pixels = (random.integers(200, size=500) + 20 * labels) * (random.random(500) < 0.4)
    chi2 = [
        rank_columns(examples_of(values, labels)).chi2[0]
        for values in (pixels.astype(np.uint8), pixels.astype(np.float32), np.exp(pixels / 9))
    ]
    assert chi2 == pytest.approx([chi2[0]] * 3)


def test_a_few_values_beside_a_very_common_one_are_not_lost_in_its_bin():
    labels = np.arange(1000) < 40
    ranking = rank_columns(examples_of(labels * np.arange(1.0, 1001), labels))
    assert ranking.cramers_v[0] == pytest.approx(1)


def test_gaps_are_a_value_and_empty_or_constant_columns_rank_last():
    labels = np.arange(100) % 2
    values = np.c_[np.ones(100), np.full(100, np.nan), np.where(labels, np.nan, np.arange(100))]
    for method in ("chi2", "counts"):
        ranking = rank_columns(examples_of(values, labels), method)
        assert (ranking.p[:2].tolist(), ranking.cramers_v.tolist()) == ([1, 1], pytest.approx([0, 0, 1]))
    assert rank_columns(examples_of(values, labels)).top(1) == [2]
