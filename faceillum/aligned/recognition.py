"""The best recogniser here: local contrast, compared in blocks that may each shift a little (notebook 05)."""

from collections.abc import Iterable
from typing import Self

import cv2
import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from ..core.arrays import as_list, as_people
from ..core.compiled import compiled
from ..core.filters import blur, gradients, unit_rows
from ..core.parallel import each

UNKNOWN = "unknown"
STRANGER_THRESHOLD = 0.08
_SHAPE, _SIDE, _REACH = (
    (96, 84),
    12,
    3,
)  # pixels: the working size, a block's side, its farthest shift
_CROWD = 5  # people needed for their median similarity to stand for a stranger's
_UPRIGHT_BONUS = 0.075  # how much more a stranger resembles a face than that face upside down
_PROBES_PER_JOB = 32


def _detail(face: np.ndarray) -> np.ndarray:
    """The fine part of the logarithm's gradient, evened in strength: rows of interleaved x and y parts."""
    method = cv2.INTER_AREA if len(face) >= _SHAPE[0] else cv2.INTER_CUBIC
    small = np.maximum(cv2.resize(face / face.max(), _SHAPE[::-1], interpolation=method), 0)
    slopes = cv2.merge(list(gradients(np.log(blur(small, 0.5) + 0.02 * small.mean() + 1e-20))))
    slopes -= blur(slopes, 1)
    energy = slopes[..., 0] ** 2 + slopes[..., 1] ** 2
    return (slopes / np.sqrt(energy + blur(energy, 3) + 1e-8)[..., None]).reshape(_SHAPE[0], -1)


def _blocks(face: np.ndarray) -> np.ndarray:
    """The detail cut into blocks, each a unit row."""
    grid = _detail(face).reshape(-1, _SIDE, _SHAPE[1] // _SIDE, 2 * _SIDE)
    return unit_rows(grid.swapaxes(1, 2).reshape(-1, 2 * _SIDE * _SIDE))


@compiled(fastmath=True)
def _match(padded: np.ndarray, gallery: np.ndarray) -> np.ndarray:
    """Root mean square, over blocks, of the best cosine over shifts. The gallery is (blocks, D, photographs)."""
    span, width, across = 2 * _REACH + 1, 2 * _SIDE, _SHAPE[1] // _SIDE
    shifted = np.empty((span * span, _SIDE * width), np.float32)
    strip = np.empty((_SIDE + 2 * _REACH) * width, np.float32)
    inverse_lengths = np.empty(span * span, np.float32)
    total = np.zeros(gallery.shape[2], np.float32)
    for block in range(len(gallery)):
        top, left = block // across * _SIDE, block % across * _SIDE
        for right in range(span):
            for y in range(_SIDE + 2 * _REACH):
                source, target = padded[top + y, 2 * (left + right) :], strip[y * width :]
                for x in range(width):
                    target[x] = source[x]
            for down in range(span):  # within a strip, a vertical shift is one contiguous run
                source, target, length = (
                    strip[down * width :],
                    shifted[right * span + down],
                    np.float32(1e-9),
                )
                for i in range(_SIDE * width):
                    target[i] = source[i]
                    length += source[i] * source[i]
                inverse_lengths[right * span + down] = 1 / np.sqrt(length)
        products, best = shifted @ gallery[block], np.zeros_like(total)
        for shift in range(span * span):
            for photo in range(len(best)):
                best[photo] = max(best[photo], products[shift, photo] * inverse_lengths[shift])
        total += best * best
    return np.sqrt(total / len(gallery))


def _similarities(face: np.ndarray, gallery: np.ndarray) -> np.ndarray:
    return _match(
        cv2.copyMakeBorder(_detail(face), *[_REACH] * 2, *[2 * _REACH] * 2, cv2.BORDER_CONSTANT),
        gallery,
    )


class Recognizer(ClassifierMixin, BaseEstimator):
    """Names aligned faces of any size under any light, from one or more photographs of each person.

    With a `threshold`, such as `STRANGER_THRESHOLD`, a face whose best score is lower is "unknown".
    """

    def __init__(self, threshold: float | None = None) -> None:
        self.threshold = threshold

    def fit(
        self, images: Iterable[ArrayLike], people: ArrayLike, lights: ArrayLike | None = None
    ) -> Self:
        """Enrol the faces. Their `lights` are not needed."""
        faces = as_list(images)
        self.classes_, labels = np.unique(as_people(people, len(faces)), return_inverse=True)
        order = np.argsort(labels, kind="stable")
        enrolled = [faces[index] for index in order]
        stand_ins = [
            faces[index % len(faces)][::-1] for index in range(_CROWD - len(self.classes_))
        ]
        self.gallery_ = np.stack([_blocks(face) for face in enrolled + stand_ins], axis=-1)
        first_photos = np.searchsorted(labels[order], np.arange(len(self.classes_)))
        self.starts_ = np.r_[first_photos, np.arange(len(faces), self.gallery_.shape[2])]
        return self

    def decision_function(self, images: Iterable[ArrayLike]) -> np.ndarray:
        """Scores (N, people), in the order of `classes_`: how much better each matches than the median person.

        Strangers score near 0. In a gallery of under five people, upside-down faces make up the crowd.
        """
        check_is_fitted(self)
        faces, gallery, count = as_list(images), self.gallery_, len(self.classes_)
        jobs = [
            faces[start : start + _PROBES_PER_JOB]
            for start in range(0, len(faces), _PROBES_PER_JOB)
        ]
        photos = np.concatenate(
            each(lambda job: [_similarities(face, gallery) for face in job], jobs)
        )
        scores = np.maximum.reduceat(photos, self.starts_, axis=1)
        scores[:, count:] += _UPRIGHT_BONUS
        return scores[:, :count] - np.median(scores, axis=1, keepdims=True)

    def predict(self, images: Iterable[ArrayLike]) -> np.ndarray:
        scores = self.decision_function(images)
        names = self.classes_[scores.argmax(1)]
        return (
            names
            if self.threshold is None
            else np.where(scores.max(1) < self.threshold, UNKNOWN, names.astype(object))
        )
