"""Least squares under Lambert's law: a value is (albedo * normal) . light, where that is lit."""

from functools import cached_property

import numpy as np

from ..core.crop import FACE_SHAPE
from ..core.directions import FRONTAL
from ..core.filters import blur

_SHADOW = 0.1  # of a pixel's brightest value
_EVEN = 0.005  # flashes whose gains spread less than this are left alone
_ROUNDS = 12

Prior = tuple[np.ndarray, float]  # normals, and the cost of the field's square across them


def matte_weights(values: np.ndarray, clipped: np.ndarray) -> np.ndarray:
    """Weights (K, ...) that all but drop shadowed and clipped values."""
    return np.where((values <= _SHADOW * values.max(0)) | clipped, np.float32(1e-4), np.float32(1))


def least_squares(
    values: np.ndarray, weights: np.ndarray, lights: np.ndarray, prior: Prior = (FRONTAL, 1e-7)
) -> np.ndarray:
    """The *field*, albedo * normal (..., 3), for values (K, ...).

    With the values transposed and a field in the lights' place, it gives the lights.
    """
    normals, pull = prior
    products = lights[:, :, None] * lights[:, None, :]
    across = np.eye(3) * (1 + 1e-6) - normals[..., :, None] * normals[..., None, :].astype(float)
    matrices = np.tensordot(weights, products, (0, 0)) + pull * 3 * np.mean(lights**2) * across
    sums = np.tensordot(weights * values, lights, (0, 0))
    return np.linalg.solve(matrices, sums[..., None])[..., 0]


def factorise(
    values: np.ndarray, lit: np.ndarray, tolerance: np.ndarray, directions: np.ndarray | None = None
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Lights (K, 3) and a field (P, 3) whose product is the `lit` values (K, P), and the errors.

    Errors are in units of `tolerance`, beyond which a value is taken for gloss or shadow. Given the
    lights' `directions`, only their strengths are free. Otherwise they are found up to one matrix.
    """
    if (lights := directions) is None:
        levels = np.abs(values).mean(0) + 1e-3
        lights = np.linalg.svd(values / levels, full_matrices=False)[0][:, :3]
    weights = lit / tolerance**2
    for _ in range(_ROUNDS if directions is None else _ROUNDS // 2):
        field = least_squares(values, weights, lights.astype(float))
        if directions is None:
            lights = least_squares(values.T, weights.T, field)
        else:
            shading = np.maximum(lights @ field.T, 0)
            lights = lights * _gains(values, shading, weights * shading)[:, None]  # least squares
        errors = np.abs(values - lights @ field.T) / tolerance
        weights = lit / tolerance**2 / (1 + errors**2)
    return lights, field, errors


def _gains(values: np.ndarray, predicted: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """How much brighter than predicted each of K photographs is, within a factor of two."""
    seen, expected = ((weights * one).reshape(len(one), -1).sum(1) for one in (values, predicted))
    return np.clip((seen + 1e-9) / (expected + 1e-9), 0.5, 2)


class LambertianFit:
    """The fit of small grey photographs (K, h, w). Values over `white` are clipped."""

    def __init__(self, photos: np.ndarray, lights: np.ndarray, mask: np.ndarray, white: float):
        self.photos, self.lights, self.mask, self.white = photos, lights, mask, white
        weights = matte_weights(photos, photos > white)
        self.field, self.weights = least_squares(photos, weights, lights), weights * mask
        self.predicted = np.maximum(np.tensordot(lights, self.field, (1, 2)), 0, dtype=np.float32)

    def of(self, photos: np.ndarray, lights: np.ndarray) -> "LambertianFit":
        """The same object's fit to other photographs, or under other lights."""
        return LambertianFit(photos, lights, self.mask, self.white)

    @cached_property
    def noise(self) -> float:
        """The relative misfit: blurred, so that resampling alone does not look like a gain."""
        sigma = len(self.mask) / FACE_SHAPE[0]
        errors = [blur(error, sigma) for error in self.weights * (self.photos - self.predicted)]
        return float(np.abs(errors).sum() / ((self.weights * self.photos).sum() + 1e-30))

    def with_even_flashes(self, level: bool) -> "LambertianFit":
        """The fit with the lights' strengths corrected, taking the object as `level` if asked."""
        gains = _gains(self.photos, self.predicted, self.weights)
        if gains.std() < _EVEN:
            return self
        if level:
            gains = self.photos.mean((1, 2), where=self.mask) / self.lights[:, 2]
        return self.of(self.photos, self.lights * (gains / gains.mean())[:, None])
