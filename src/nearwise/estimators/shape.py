"""`ShapeClassifier` and `ShapeFeatures`."""

from dataclasses import KW_ONLY, dataclass, replace
from math import isqrt
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils import check_array, check_consistent_length, column_or_1d
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from nearwise.errors import InputError
from nearwise.estimators.base import jobs
from nearwise.estimators.classifier import checked_class_weights
from nearwise.images.shapes import LENGTH, VIEWS, shapes_of, width_of
from nearwise.kernels.arrays import Floats
from nearwise.models.settings import Settings
from nearwise.models.shape.model import NEIGHBOURS, ShapeModel, pictures_of
from nearwise.tables.features import Examples, Features

_SMALLEST_SIDE = 7  # a shorter row is likelier a line of one picture, or a few columns, than a small picture


class _PicturesMixin(BaseEstimator):
    """Takes pictures as [picture, row, column], or as flat rows that are square or of `image_size`."""

    image_size: tuple[int, int] | None

    def _features(self, X: Any, *, fitting: bool) -> Features:
        if isinstance(X, list | tuple) and len({np.shape(picture) for picture in X}) > 1:
            raise InputError(
                "The pictures of one call must have one size. Scale them alike, or give `nearwise.fit` or "
                "`nearwise.predict` a folder, whose pictures may have any."
            )
        values = check_array(X, accept_sparse="csr", allow_nd=True, estimator=self, input_name="X")
        values = values.toarray() if sparse.issparse(values) else values
        size = self._size(values.shape[1:], fitting)
        rows = values.reshape(len(values), -1)
        if fitting or rows.shape[1] == getattr(self, "n_features_in_", None):
            validate_data(self, X if values.ndim == 2 else rows, reset=fitting, skip_check_array=True)
        if fitting:
            self.image_size_ = size
        return Features(rows, (), size)

    def _size(self, shape: tuple[int, ...], fitting: bool) -> tuple[int, int]:
        """The height and width of a picture that is given in this shape."""
        if len(shape) > 1:
            if min(shape) < 1 or shape[2:] not in ((), (1,)):
                raise InputError(f"Each picture must be grey, as rows by columns, but has shape {shape}.")
            return shape[0], shape[1]
        (count,), side = shape, isqrt(shape[0])
        known = self.image_size if fitting else getattr(self, "image_size_", self.image_size)
        if known is not None:
            if np.shape(known) != (2,) or not all(isinstance(n, int | np.integer) and n > 0 for n in known):
                raise InputError(f"image_size must be (height, width), not {known!r}.")
            if known[0] * known[1] == count:
                return int(known[0]), int(known[1])
        if not fitting and known is not None and (side * side != count or side < _SMALLEST_SIDE):
            raise InputError(
                f"X has {count} features, but {type(self).__name__} is expecting {known[0] * known[1]} "
                "features as input. Give pictures of another size as square rows, or as an array of shape "
                "(pictures, height, width). One picture is picture[None]."
            )
        if side * side != count or (fitting and known is not None):
            size = "a square size" if known is None else known
            raise InputError(
                f"Rows of {count} values are not pictures of {size}. "
                "Give image_size=(height, width), or an array of shape (pictures, height, width)."
            )
        return side, side

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.three_d_array = tags.input_tags.sparse = True
        return tags


@dataclass(eq=False, repr=False)
class ShapeClassifier(ClassifierMixin, _PicturesMixin):
    """Label small grey pictures by their nearest examples in shape.

    Pictures may have any size, value range and ink polarity, which may differ between `fit` and `predict`.
    Each is judged by 32 neighbours, and again by `n_neighbors` if those leave it in doubt.
    `class_weight` multiplies each class's odds: "balanced" or a dict.
    """

    n_neighbors: int = NEIGHBOURS
    _: KW_ONLY
    image_size: tuple[int, int] | None = None
    class_weight: Any = None
    n_jobs: int | None = None
    device: str = "cpu"

    def fit(self, X: Any, y: Any) -> Self:
        if not isinstance(self.n_neighbors, int | np.integer):
            raise InputError(f"n_neighbors must be a whole number, not {self.n_neighbors!r}.")
        features, y = self._features(X, fitting=True), column_or_1d(y, warn=True)
        check_consistent_length(features.values, y)
        check_classification_targets(y)
        self.classes_, labels = np.unique(y, return_inverse=True)
        examples = Examples(features, labels.astype(np.int32), tuple(map(str, self.classes_)))
        weights = checked_class_weights(self.class_weight, self.classes_)
        balanced = isinstance(weights, str)
        settings = Settings("shape", int(self.n_neighbors), class_weight="balanced" if balanced else None)
        with jobs(self):
            model = ShapeModel.fit(examples, settings)
        self._model = model if balanced else replace(model, class_weights=weights)
        return self

    def predict(self, X: Any) -> Any:
        """Each picture's class. With `X=None`, each training picture's, judged by all the others."""
        answers = self.predict_proba(X).argmax(axis=1)
        return self.classes_[answers]

    def predict_proba(self, X: Any) -> Floats:
        check_is_fitted(self, "_model")
        with jobs(self):
            if X is None:
                return self._model.predict_left_out(np.arange(len(self._model.labels))).probabilities
            return self._model.predict(self._features(X, fitting=False)).probabilities

    def kneighbors(self, X: Any, n_neighbors: int = 5, return_distance: bool = True) -> Any:
        """Distances and positions of each picture's nearest training pictures."""
        check_is_fitted(self, "_model")
        with jobs(self):
            rows, distances = self._model.nearest(self._features(X, fitting=False), n_neighbors)
        return (distances, rows) if return_distance else rows

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True  # on points in a plane, which have no shape
        return tags


@dataclass(eq=False, repr=False)
class ShapeFeatures(TransformerMixin, _PicturesMixin):
    """Turn pictures into the shape model's features, for any other estimator. It learns nothing.

    Rows have length 1, which suits an SVM or a linear model. With `as_bytes` they are the bytes that the
    shape model keeps, which `KNeighborsClassifier` and `NearestNeighbors` search fastest.
    """

    _: KW_ONLY
    image_size: tuple[int, int] | None = None
    as_bytes: bool = False
    n_jobs: int | None = None

    def fit(self, X: Any, y: Any = None) -> Self:
        self._features(X, fitting=True)
        return self

    def transform(self, X: Any) -> Any:
        with jobs(self):
            shapes = shapes_of(pictures_of(self._features(X, fitting=False)))
        return shapes if self.as_bytes else shapes / np.float32(LENGTH)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        return np.array([f"shape{column}" for column in range(width_of(VIEWS))], object)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit, tags.transformer_tags.preserves_dtype = False, ["float32"]
        return tags
