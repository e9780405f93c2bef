"""Table 1's classifiers that have no model of light: each names the nearest photograph."""

from collections.abc import Iterable
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.decomposition import PCA
from sklearn.metrics import euclidean_distances
from sklearn.utils.validation import check_is_fitted

from ..core.arrays import as_list, as_people
from ..core.filters import unit_rows
from .classifiers import FaceClassifier, require_count, shrunk

_COMPARED_AT = (96, 84)


def _standardised(images: Iterable[ArrayLike]) -> np.ndarray:
    """Each face as a row with mean zero and length one."""
    faces = shrunk(as_list(images), _COMPARED_AT)
    return unit_rows(faces - faces.mean(axis=(1, 2), keepdims=True))


class Correlation(FaceClassifier):
    """The enrolled photograph with the largest normalised correlation."""

    def fit(self, images: Iterable[ArrayLike], people: ArrayLike) -> Self:
        rows = _standardised(images)
        self.people_ = as_people(people, len(rows))
        self.classes_ = np.unique(self.people_)
        self._learn(rows)
        self.gallery_ = self._describe(rows)
        return self

    def decision_function(self, images: Iterable[ArrayLike]) -> np.ndarray:
        """Minus the squared distance to each person's nearest photograph, (N, people)."""
        check_is_fitted(self)
        apart = euclidean_distances(self.gallery_, self._describe(_standardised(images))) ** 2
        return -np.transpose([apart[self.people_ == name].min(axis=0) for name in self.classes_])

    def _learn(self, rows: np.ndarray) -> None:
        """Correlation compares the rows as they are."""

    def _describe(self, rows: np.ndarray) -> np.ndarray:
        return rows


class Eigenfaces(Correlation):
    """The nearest photograph in `components` principal components, after the first `skip`.

    With `whiten`, the components are given equal variance, and faces are compared by their angle.
    A small gallery uses as many components as it has, and skips no more than leaves it one.
    """

    def __init__(self, components: int = 20, skip: int = 0, whiten: bool = False) -> None:
        self.components = components
        self.skip = skip
        self.whiten = whiten

    def _learn(self, rows: np.ndarray) -> None:
        require_count("components", self.components)
        require_count("skip", self.skip, least=0)
        if len(rows) < 2:
            raise ValueError("eigenfaces need at least two photographs")
        count = min(self.skip + self.components, len(rows) - 1)
        self.pca_ = PCA(count, whiten=self.whiten, svd_solver="full").fit(rows)

    def _describe(self, rows: np.ndarray) -> np.ndarray:
        weights = self.pca_.transform(rows)[:, min(self.skip, self.pca_.n_components_ - 1) :]
        return unit_rows(weights) if self.whiten else weights
