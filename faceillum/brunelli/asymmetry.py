"""Brunelli's pose cue, Eqs. 10-11: the nearer eye shows more horizontal edge (notebook 08)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import gaussian_filter1d

from ..core.arrays import as_photo
from ..core.crop import as_eyes, eyes_to_crop
from ..core.filters import blur, gradients, local_contrast
from ..core.warps import warp, zoom
from .alignment import Aligner

# The strip around the eyes, at half the crop's scale and 6 pixels wider on either side.
_STRIP, _WIDER = (46, 96), 6
# The strip has the eyes on row 22. A narrower band holds one lid or the other, and not the eye.
_BAND = slice(10, 35)
_LEFT_EYE_END, _RIGHT_EYE_START = 40, 56  # columns


class Asymmetry(NamedTuple):
    value: float  # U, positive when the image's left holds more edge
    edges: np.ndarray  # V, around the eyes with their axis level
    band: slice  # the rows that hold the eyes
    projection: np.ndarray  # P
    valley: int  # x_m
    contrast: np.ndarray  # C, from which V comes


def horizontal_edges(contrast: np.ndarray) -> np.ndarray:
    """Eq. 10."""
    across, down = np.abs(gradients(contrast))
    return np.where(down >= across, down, 0)


def eye_asymmetry(photo: ArrayLike, eyes: ArrayLike | None = None) -> Asymmetry:
    """Brunelli's cue to a head's yaw: how much more horizontal edge one eye shows than the other.

    Side light reads as a turn too. For degrees, and in any light, use `estimate_yaw`.

    Parameters
    ----------
    photo : (H, W) or (H, W, 3) array
        A whole photograph, or an aligned crop with its `eyes`.
    eyes : (2, 2) array, optional
        The eyes' centres as (x, y) in pixels. By default `Aligner.locate` finds the largest
        face's, which needs the face models.

    Returns
    -------
    asymmetry : Asymmetry
        Its `value` is U, from -1 to 1, which falls as the yaw grows. The other fields are the
        steps that lead to it.

    References
    ----------
    .. [1] Brunelli, "Estimation of Pose and Illuminant Direction for Face Processing",
           Eqs. 10-11.

    Examples
    --------
    >>> import faceillum as fi
    >>> from faceillum.data import portrait
    >>> left, right = (fi.eye_asymmetry(portrait(1, yaw)).value for yaw in (30, -30))
    >>> left < 0 < right
    True
    """
    pixels = as_photo(photo)
    located = Aligner().locate(pixels)[:2] if eyes is None else as_eyes(eyes, pixels.shape)
    to_strip = zoom(eyes_to_crop(located), 2) + [[0, 0, _WIDER], [0, 0, 0]]
    contrast = local_contrast(blur(warp(pixels, to_strip, _STRIP), 0.7), 4)
    edges = horizontal_edges(contrast)

    projection = gaussian_filter1d(edges[_BAND].sum(0), 5, mode="constant")
    left = projection[:_LEFT_EYE_END].argmax()
    right = _RIGHT_EYE_START + projection[_RIGHT_EYE_START:].argmax()
    valley = int(left + projection[left:right].argmin())
    before, after = projection[:valley].sum(), projection[valley + 1 :].sum()
    value = float((before - after) / (before + after + 1e-12))
    return Asymmetry(value, edges, _BAND, projection, valley, contrast)
