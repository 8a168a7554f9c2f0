"""The two regressors."""

from sklearn import neighbors

from nearwise.estimators.base import KNeighborsMixin, RadiusNeighborsMixin


class KNeighborsRegressor(KNeighborsMixin, neighbors.KNeighborsRegressor):
    """scikit-learn's `KNeighborsRegressor`, with the same parameters, on an exact and faster search.

    Of rows tied at the k-th distance, the earliest count.
    """


class RadiusNeighborsRegressor(RadiusNeighborsMixin, neighbors.RadiusNeighborsRegressor):
    """scikit-learn's `RadiusNeighborsRegressor`, with the same parameters, on an exact and faster search."""
