"""Least squares under Lambert's law, and what it shows of drift and uneven flashes."""

import contextlib
from collections.abc import Iterable
from functools import cached_property

import cv2
import numpy as np

from ..core.crop import FACE_SHAPE
from ..core.directions import FRONTAL, unit
from ..core.filters import blur, gradients, local_contrast

_SHADOW = 0.1  # of a pixel's brightest value
_EVEN = 0.005  # flashes whose gains spread less than this are left alone
_STEADIER = 0.9  # moving the photographs must leave at most this share of the noise
_FARTHEST_DRIFT = 0.06  # of the frame's height
_WELL_LIT, _MARGIN = 0.3, 0.04  # of an image's mean, and of the frame's height
_FRAMES_TESTED = 24  # at most, for drift
_LOOKS_LIKE_DRIFT = 0.09  # the share of the misfit's energy that a shift must explain


def matte_weights(values: np.ndarray, clipped: np.ndarray) -> np.ndarray:
    """Weights (K, ...) that all but drop shadowed and clipped values."""
    return np.where((values <= _SHADOW * values.max(0)) | clipped, np.float32(1e-4), np.float32(1))


def least_squares(
    values: np.ndarray,
    weights: np.ndarray,
    lights: np.ndarray,
    normals: np.ndarray = FRONTAL,
    pull: float = 1e-7,
) -> np.ndarray:
    """Albedo * normal (..., 3) for values (K, ...). Its square across `normals` costs `pull`."""
    products = lights[:, :, None] * lights[:, None, :]
    along = normals[..., :, None] * normals[..., None, :].astype(float)
    across = np.eye(3) * (1 + 1e-6) - along
    matrices = np.tensordot(weights, products, (0, 0)) + pull * 3 * np.mean(lights**2) * across
    sums = np.tensordot(weights * values, lights, (0, 0))
    return np.linalg.solve(matrices, sums[..., None])[..., 0]


class LambertianFit:
    """The fit of small grey photographs (K, h, w). Values over `white` are clipped."""

    def __init__(
        self, photos: np.ndarray, lights: np.ndarray, mask: np.ndarray, white: float
    ) -> None:
        self.photos, self.lights, self.mask, self.white = photos, lights, mask, white
        weights = matte_weights(photos, photos > white)
        field = least_squares(photos, weights, lights)
        self.weights = weights * mask
        self.predicted = np.maximum(np.tensordot(lights, field, (1, 2)), 0, dtype=np.float32)

    @cached_property
    def noise(self) -> float:
        """The relative misfit: blurred, so that resampling alone does not look like a gain."""
        sigma = len(self.mask) / FACE_SHAPE[0]
        errors = self.weights * (self.photos - self.predicted)
        errors = np.array([blur(error, sigma) for error in errors])
        return float(np.abs(errors).sum() / ((self.weights * self.photos).sum() + 1e-30))

    def with_even_flashes(self, level: bool) -> "LambertianFit":
        """The fit with the lights' strengths corrected, taking the object as `level` if asked."""
        seen = (self.weights * self.photos).sum((1, 2))
        expected = (self.weights * self.predicted).sum((1, 2))
        gains = np.clip((seen + 1e-9) / (expected + 1e-9), 0.5, 2)
        if gains.std() < _EVEN:
            return self
        if level:
            gains = self.photos.mean((1, 2), where=self.mask) / self.lights[:, 2]
        lights = self.lights * (gains / gains.mean())[:, None]
        return LambertianFit(self.photos, lights, self.mask, self.white)

    def shifted_share(self) -> float:
        """The share of the fine misfit that shifting each photograph would explain.

        Misfits count relative to the brightness nearby, so that highlights do not dominate.
        """
        explained = total = 1e-30
        frames = list(zip(self.photos, self.weights, self.predicted))
        for photo, weight, predicted in frames[:: 1 + len(frames) // _FRAMES_TESTED]:
            weight = weight / (blur(photo + predicted, 1) + 0.2 * photo.mean())
            error = blur(weight * (photo - predicted), 1)
            fine = (error - blur(error, 2)).ravel()
            slopes = (gradients(predicted) * weight).reshape(2, -1)
            shared = slopes @ fine
            explained += shared @ np.linalg.pinv(slopes @ slopes.T) @ shared
            total += fine @ fine
        return float(explained / total)


def steady(fit: LambertianFit, face: bool, level: bool) -> tuple[LambertianFit, np.ndarray | None]:
    """The fit once drift and uneven flashes are undone, and the drifts (K, 2, 3), if there are any.

    People always move a little, so a `face` is always registered; an object only on suspicion.
    """
    given, drifts = fit, None
    if not face and fit.shifted_share() < _LOOKS_LIKE_DRIFT:
        return fit, None
    fit = fit.with_even_flashes(level)
    frontal = given.photos[unit(given.lights)[:, 2].argmax()]
    for to_model in (False, True):
        references = fit.predicted if to_model else [frontal] * len(given.photos)
        found = _register(given.photos, references, None if face else given.mask)
        moved = np.array(list(map(_moved_back, given.photos, found)))
        steadied = LambertianFit(moved, given.lights, given.mask, given.white).with_even_flashes(
            level
        )
        if steadied.noise < _STEADIER * fit.noise:
            fit, drifts = steadied, found
    return fit, drifts


def _register(
    images: np.ndarray, references: Iterable[np.ndarray], mask: np.ndarray | None
) -> np.ndarray:
    """The affine maps (K, 2, 3) that best match each image's local contrast to its reference's.

    With a `mask`, only its well-lit inside counts: outlines and shadows move with the light.
    """
    rows, columns = images.shape[1:]
    scale = rows / FACE_SHAPE[0]
    corners = np.array([[0, columns, 0, columns], [0, 0, rows, rows], [1, 1, 1, 1]])
    margin = np.ones((2 * round(_MARGIN * rows) + 1,) * 2, np.uint8)
    stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 15, 1e-3)
    drifts = np.tile(np.eye(3, dtype=np.float32), (len(images), 1, 1))
    for drift, image, reference in zip(drifts, images, references):
        found, steady_part = drift[:2].copy(), None
        if mask is not None:
            lit = mask & (image > _WELL_LIT * image.mean(where=mask))
            steady_part = cv2.erode(lit.view(np.uint8), margin)
        with contextlib.suppress(cv2.error):  # no match: the image stays where it is
            for sigma, smoothing in ((8, 9), (4, 3)):
                pair = [local_contrast(one, sigma * scale) for one in (reference, image)]
                width = int(smoothing * scale) | 1
                _, found = cv2.findTransformECC(
                    *pair, found, cv2.MOTION_AFFINE, stop, steady_part, width
                )
            if np.abs((found - drift[:2]) @ corners).max() < _FARTHEST_DRIFT * rows:
                drift[:2] = found
    return (drifts @ np.linalg.inv(drifts.mean(0)))[:, :2]  # meet at the mean position


def _moved_back(image: np.ndarray, drift: np.ndarray) -> np.ndarray:
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    size = image.shape[::-1]
    return cv2.warpAffine(image, drift, size, flags=flags, borderMode=cv2.BORDER_REPLICATE)
