"""The two regressors."""

from sklearn import neighbors

from nearwise.estimators.base import KNeighborsMixin, RadiusNeighborsMixin, with_device


@with_device
class KNeighborsRegressor(KNeighborsMixin, neighbors.KNeighborsRegressor):
    """scikit-learn's `KNeighborsRegressor`, with the same parameters, on an exact and faster search.

    Of rows tied at the k-th distance, the earliest count.
    """


@with_device
class RadiusNeighborsRegressor(RadiusNeighborsMixin, neighbors.RadiusNeighborsRegressor):
    """scikit-learn's `RadiusNeighborsRegressor`, with the same parameters, on an exact and faster search."""
