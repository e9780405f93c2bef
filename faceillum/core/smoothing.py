"""Smooth steps, and local means that respect a mask."""

import cv2
import numpy as np

from .filters import blur
from .warps import resize

_SHRINK = 4  # broad means are taken on an image this many times smaller


def ramp(values: np.ndarray, start: float, end: float) -> np.ndarray:
    """0 at `start` and 1 at `end`, with a smooth step between."""
    share = np.clip((values - start) / (end - start), 0, 1)
    return share * share * (3 - 2 * share)


def depth_in(region: np.ndarray) -> np.ndarray:
    """Each pixel's distance from the nearest one outside a boolean region."""
    distances = cv2.distanceTransform(region.astype(np.uint8), cv2.DIST_L2, 3)
    return np.minimum(distances, sum(region.shape))


def three_channels(plane: np.ndarray) -> np.ndarray:
    """One plane as three channels, which NumPy multiplies far faster than it broadcasts."""
    return cv2.cvtColor(plane.astype(np.float32, copy=False), cv2.COLOR_GRAY2RGB)


def spread(image: np.ndarray, known: np.ndarray, sigma: float) -> np.ndarray:
    """An image's local mean where it is known, continued smoothly to where it is not."""
    weighted = cv2.merge([*(plane * known for plane in cv2.split(image)), known])
    small = resize(weighted, (len(image) // _SHRINK, image.shape[1] // _SHRINK))
    near, farther = blur(small, sigma / _SHRINK), blur(small, 3 * sigma / _SHRINK)
    sums = near + 1e-2 * farther + 1e-3 * blur(small, len(small) / 4)
    return resize(sums[..., :-1] / (sums[..., -1:] + 1e-20), image.shape).reshape(image.shape)
