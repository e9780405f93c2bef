"""Which pixels are the object."""

import cv2
import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from ..core.arrays import to_gray

_SAMPLE = 768  # pixels: enough to learn materials and lamps from

# A backdrop is at most 10% as bright as the object's brightest parts, and always counts as black
# under 0.5%. In between, black ends at 2.5 times the level along the frame's edge.
_BRIGHTEST_BACKDROP, _BLACK, _ABOVE_BACKDROP = 0.1, 0.005, 2.5
_FRAMING = 0.25  # of the frame's edge: less darkness than this belongs to the object
_SPECK = 0.002  # of the object's area: smaller islands are dust, and smaller holes dark marks


def foreground(images: list[np.ndarray]) -> np.ndarray:
    """The mask of everything but a backdrop that stays black in all the checked images."""
    level = np.asarray(sum(to_gray(image, 1) for image in images))
    bright, edge = np.quantile(level[level > 0], 0.999), _edge(level)
    dark = edge[edge < _BRIGHTEST_BACKDROP * bright]
    backdrop = np.quantile(dark, 0.8) if len(dark) > _FRAMING * len(edge) else 0
    black = max(backdrop, _BLACK * bright)
    lit = level > np.clip(_ABOVE_BACKDROP * backdrop, black, _BRIGHTEST_BACKDROP * bright)
    speck = _SPECK * lit.sum()
    parts, areas = _parts(lit)
    lit &= (areas >= min(speck, areas[1:].max()))[parts]

    # A dark part is backdrop if it reaches the edge, or is a hole that shows the same black.
    parts, areas = _parts(~lit)
    behind = np.bincount(parts[~lit], level[~lit], len(areas)) <= black * areas
    behind[_edge(parts)] = True
    return lit | ~(behind & (areas >= speck))[parts]


def _edge(image: np.ndarray) -> np.ndarray:
    return np.r_[image[0], image[-1], image[:, 0], image[:, -1]]


def _parts(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The number, from 1, of each pixel's connected part, and each number's area."""
    _, parts, sizes, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8), connectivity=4)
    return parts, sizes[:, cv2.CC_STAT_AREA]


def as_mask(mask: ArrayLike, shape: tuple[int, ...], name: str = "the mask") -> np.ndarray:
    """A checked mask: True where a picture, of any type, is over half its brightest."""
    picture = to_gray(mask)
    if picture.shape != shape:
        raise ValueError(f"{name}'s size {picture.shape} is not the images' {shape}")
    if picture.max() <= 0:
        raise ValueError(f"{name} is empty: it must be white, or True, on the object")
    return picture > picture.max() / 2


def sample_of(mask: np.ndarray) -> np.ndarray:
    """The flat indices of some of a mask's pixels: scattered, but always the same."""
    pixels = np.flatnonzero(mask)
    return np.random.default_rng(0).choice(pixels, min(_SAMPLE, len(pixels)), replace=False)


def bounds(mask: np.ndarray) -> tuple[slice, slice]:
    """The smallest box around a mask."""
    return ndimage.find_objects(mask.view(np.uint8))[0]
