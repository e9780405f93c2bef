"""Brunelli's pose cue, Eqs. 10-11: the nearer eye shows more horizontal edge (notebook 08)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy.ndimage import gaussian_filter1d

from ..core.arrays import as_photo
from ..core.filters import blur, gradients, local_contrast
from ..core.warps import warp, zoom
from ..portraits.alignment import Aligner


class Asymmetry(NamedTuple):
    value: float  # U, positive when the image's left holds more edge
    edges: np.ndarray  # V, around the eyes with their axis level
    band: slice  # the rows that hold the eyes
    projection: np.ndarray  # P
    valley: int  # x_m


def horizontal_edges(contrast: np.ndarray) -> np.ndarray:
    """Eq. 10."""
    across, down = np.abs(gradients(contrast))
    return np.where(down >= across, down, 0)


def eye_asymmetry(photo: ArrayLike, eyes: ArrayLike | None = None) -> Asymmetry:
    """Eq. 11 for the largest face, at half the crop's scale, with the steps that lead to it."""
    pixels = as_photo(photo)
    frame = zoom(Aligner().matrix(pixels, eyes), 2) + [[0, 0, 6], [0, 0, 0]]
    edges = horizontal_edges(local_contrast(blur(warp(pixels, frame, (46, 96)), 0.7), 4))
    row = 16 + int(gaussian_filter1d(edges.sum(1), 2)[16:29].argmax())
    band = slice(row - 6, row + 7)
    projection = gaussian_filter1d(edges[band].sum(0), 5, mode="constant")
    left, right = projection[:40].argmax(), 56 + projection[56:].argmax()
    valley = int(left + projection[left:right].argmin())
    before, after = projection[:valley].sum(), projection[valley + 1 :].sum()
    return Asymmetry(
        float((before - after) / (before + after + 1e-12)), edges, band, projection, valley
    )
