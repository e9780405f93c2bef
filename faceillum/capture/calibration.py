"""Finding the lamps from a mirror ball."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage
from skimage.filters import threshold_otsu

from ..core.arrays import to_gray
from ..core.directions import FRONTAL, unit
from ..core.warps import resize
from ..stereo.masks import as_mask, bounds
from ..stereo.photographs import Photographs

_ROUND = 0.95  # the share of a ball's mask that must lie within its circle
_PLAINLY_ROUND = 0.99  # the same, for a ball that is found without one
_LARGEST_GLINT = 0.08  # of the ball's area; a matte ball's bright side is far larger
_FAINTEST_GLINT = 0.05  # of the brightest one
_BALL_PIXELS, _SMALLEST_BALL = 1_000_000, 20  # of the picture that is searched; a radius in those
_DARKEST = 0.01  # of white: differences below this are noise


def lights_from_sphere(images: Iterable[ArrayLike], mask: ArrayLike) -> np.ndarray:
    """Find the lamps from photographs of a mirror ball.

    Each lamp lies along the line of sight, reflected at the middle of its glint. What shines in
    every photograph, such as a window, is ignored.

    Parameters
    ----------
    images : (N, H, W) or (N, H, W, 3) array, or a list of images
        The ball under each lamp, from a distant camera.
    mask : (H, W) array
        White, or True, on the whole ball.

    Returns
    -------
    lights : (N, 3) array
        Unit vectors toward the lamps: x right, y up, z to the camera.

    Examples
    --------
    A glint half a radius to the right of the middle is a lamp 60 degrees to the right.

    >>> import numpy as np
    >>> import faceillum as fi
    >>> y, x = np.mgrid[-50:51, -50:51]
    >>> lights = fi.lights_from_sphere([np.hypot(x - 25, y) < 3], np.hypot(x, y) < 50)
    >>> round(fi.angles(lights[0])[0])
    -60
    """
    photos = Photographs(images)
    ball = as_mask(mask, photos.shape)
    box = bounds(ball)
    ball = ndimage.binary_fill_holes(ball[box])
    middle, radius, roundness = _circle(ball)
    if roundness < _ROUND:
        raise ValueError("the mirror ball's mask is not round: it must cover one whole ball alone")
    grays = np.array([to_gray(image[box], 1) * ball for image in photos.images])
    if len(grays) > 2:
        grays -= grays.min(0)

    lights = []
    for index, gray in enumerate(grays):
        spots, _ = ndimage.label(gray > gray.max() / 2)
        glint = spots == np.bincount(spots.ravel(), (gray * (spots > 0)).ravel()).argmax()
        if gray.max() <= _FAINTEST_GLINT * grays.max() or glint.sum() > _LARGEST_GLINT * ball.sum():
            raise ValueError(f"image {index} shows no lamp's glint on a mirror ball")
        down, across = (ndimage.center_of_mass(gray * glint) - middle) / radius
        normal = np.array([across, -down, max(1 - across**2 - down**2, 0) ** 0.5])
        lights.append(2 * normal[2] * normal - FRONTAL)
    return unit(lights)


def find_ball(images: Iterable[ArrayLike]) -> np.ndarray | None:
    """The mask of a mirror ball that is plainly lighter or darker than all around it, or None."""
    photos = Photographs(images)
    grays = photos.small(_BALL_PIXELS)
    still = np.median(grays, axis=0)
    glints = np.unravel_index((grays - still).reshape(len(grays), -1).argmax(1), still.shape)
    levels = np.log(still + _DARKEST)
    light = levels > threshold_otsu(levels)
    for side in (light, ~light):
        parts, _ = ndimage.label(ndimage.binary_fill_holes(ndimage.binary_opening(side)))
        ball = parts == parts[glints][0]
        _, radius, roundness = _circle(ball)
        whole = ball[glints].all() and ball.sum() == ball[1:-1, 1:-1].sum()  # clear of the edge
        if whole and roundness > _PLAINLY_ROUND and radius > _SMALLEST_BALL:
            return resize(ball.astype(np.float32), photos.shape) > 0.5
    return None


def _circle(mask: np.ndarray) -> tuple[np.ndarray, float, float]:
    """The middle (row, column) and radius of a mask's circle, and the mask's share within it."""
    places = np.argwhere(mask)
    middle, radius = places.mean(0), (len(places) / np.pi) ** 0.5
    return middle, radius, float(np.mean(np.linalg.norm(places - middle, axis=1) < radius + 0.5))
