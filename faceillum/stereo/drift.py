"""Undoing the few pixels by which an object moved between its photographs."""

import contextlib

import cv2
import numpy as np

from ..core.crop import FACE_SHAPE
from ..core.directions import unit
from ..core.filters import blur, gradients, local_contrast
from .lambertian import LambertianFit

_STEADIER = 0.9  # moving the photographs must leave at most this share of the noise
_FARTHEST_DRIFT = 0.06  # of the frame's height
_WELL_LIT, _MARGIN = 0.3, 0.04  # of an image's mean, and of the frame's height
_FRAMES_TESTED = 24  # at most
_LOOKS_LIKE_DRIFT = 0.09  # the share of the misfit's energy that a shift must explain
_STOP = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 15, 1e-3)
_BACK = {"flags": cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, "borderMode": cv2.BORDER_REPLICATE}


def steady(fit: LambertianFit, face: bool, level: bool) -> tuple[LambertianFit, np.ndarray | None]:
    """The fit once drift and uneven flashes are undone, and the drifts (K, 3, 3), if there are any.

    People always move a little, so a `face` is always registered; an object only on suspicion.
    Three lights fit any photographs, so they cannot reveal drift.
    """
    if len(fit.photos) == 3 or not face and _shifted_share(fit) < _LOOKS_LIKE_DRIFT:
        return fit, None
    best, drifts, size = fit.with_even_flashes(level), None, fit.mask.shape[::-1]
    frontal = fit.photos[unit(fit.lights)[:, 2].argmax()]
    for to_model in (False, True):
        pairs = zip(fit.photos, best.predicted if to_model else [frontal] * len(fit.photos))
        found = np.array([_register(*pair, None if face else fit.mask) for pair in pairs])
        found = found @ np.linalg.inv(found.mean(0))  # meet at the mean position
        moved = [cv2.warpAffine(*pair, size, **_BACK) for pair in zip(fit.photos, found[:, :2])]
        steadied = fit.of(np.array(moved), fit.lights).with_even_flashes(level)
        if steadied.noise < _STEADIER * best.noise:
            best, drifts = steadied, found
    return best, drifts


def _shifted_share(fit: LambertianFit) -> float:
    """The share of the fine misfit that shifting each photograph would explain.

    Misfits count relative to the brightness nearby, so that highlights do not dominate.
    """
    explained = total = 1e-30
    frames = list(zip(fit.photos, fit.weights, fit.predicted))
    for photo, weight, predicted in frames[:: 1 + len(frames) // _FRAMES_TESTED]:
        weight = weight / (blur(photo + predicted, 1) + 0.2 * photo.mean())
        error = blur(weight * (photo - predicted), 1)
        fine = (error - blur(error, 2)).ravel()
        slopes = (gradients(predicted) * weight).reshape(2, -1)
        shared = slopes @ fine
        explained += shared @ np.linalg.pinv(slopes @ slopes.T) @ shared
        total += fine @ fine
    return float(explained / total)


def _register(image: np.ndarray, reference: np.ndarray, mask: np.ndarray | None) -> np.ndarray:
    """The affine map (3, 3) that best matches an image's local contrast to its reference's.

    With a `mask`, only its well-lit inside counts: outlines and shadows move with the light.
    """
    rows, columns = image.shape
    if mask is not None:
        lit = mask & (image > _WELL_LIT * image.mean(where=mask))
        mask = cv2.erode(lit.view(np.uint8), np.ones((2 * round(_MARGIN * rows) + 1,) * 2))
    still, scale = np.eye(3, dtype=np.float32), rows / FACE_SHAPE[0]
    found = still[:2].copy()
    with contextlib.suppress(cv2.error):  # no match: the image stays where it is
        for sigma, smoothing in ((8, 9), (4, 3)):
            pair = [local_contrast(one, sigma * scale) for one in (reference, image)]
            width = int(smoothing * scale) | 1
            _, found = cv2.findTransformECC(*pair, found, cv2.MOTION_AFFINE, _STOP, mask, width)
        corners = [[0, columns, 0, columns], [0, 0, rows, rows], [1, 1, 1, 1]]
        if np.abs((found - still[:2]) @ corners).max() < _FARTHEST_DRIFT * rows:
            return np.r_[found, still[2:]]
    return still
