"""Finding the lamps: from a mirror ball, or from an object whose shape is roughly known."""

from collections.abc import Iterable

import cv2
import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage, optimize

from ..core.arrays import to_gray
from ..core.directions import FRONTAL, unit
from ..core.filters import blur
from ..core.warps import resize
from ..stereo.lambertian import least_squares, matte_weights
from ..stereo.photographs import CLIPPED, Photographs, as_mask, bounds

_ROUND = 0.95  # the share of a ball's mask that must lie within its circle
_PLAINLY_ROUND = 0.99  # the same, for a ball that is found without one
_LARGEST_GLINT = 0.08  # of the ball's area; a matte ball's bright side is far larger
_FAINTEST_GLINT = 0.05  # of the brightest one
_BALL_PIXELS, _SMALLEST_BALL = 1_000_000, 20  # of the picture that is searched; a radius in those
_DARKEST = 0.01  # of white: differences below this are noise

_FACTOR_ROUNDS = 15
_MISFIT = 0.05  # of a pixel's albedo: values further off than this are gloss or shadow
_THIRD_AXIS = 0.02  # the least singular value, beside the first, that shows a moving light

# Chosen on yaleB11-27.
_STEEP = 0.4  # n.z: steeper parts are the least like any guess
_GUESS_BLUR = 3  # pixels
_GUESS_ERROR = 0.1  # radians: normals further from the guess are this object's own features
_EVEN_ALBEDO = 0.6  # the weight of albedo being even, beside that of the guessed normals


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
    levels = cv2.normalize(np.log(still + _DARKEST), None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)
    light = cv2.threshold(levels, 0, 1, cv2.THRESH_OTSU)[1].view(bool)
    for side in (light, ~light):
        parts, _ = ndimage.label(ndimage.binary_fill_holes(ndimage.binary_opening(side)))
        holders = np.unique(parts[glints])
        ball = parts == holders[0]
        touches_edge = ball.sum() > ball[1:-1, 1:-1].sum()
        if len(holders) > 1 or holders[0] == 0 or touches_edge:
            continue
        _, radius, roundness = _circle(ball)
        if roundness > _PLAINLY_ROUND and radius > _SMALLEST_BALL:
            return resize(ball.astype(np.float32), photos.shape) > 0.5
    return None


def _circle(mask: np.ndarray) -> tuple[np.ndarray, float, float]:
    """The middle (row, column) and radius of a mask's circle, and the mask's share within it."""
    places = np.argwhere(mask)
    middle, radius = places.mean(0), (len(places) / np.pi) ** 0.5
    return middle, radius, float(np.mean(np.linalg.norm(places - middle, axis=1) < radius + 0.5))


def lights_from_shape(images: np.ndarray, normals: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Unit lights (K, 3) for grey images about 64 pixels high, given a guess at their normals.

    The images fix the lights and albedo * normal up to one 3 x 3 matrix. The matrix chosen brings
    the normals nearest to the guess, and makes the albedo most even. Normals are compared blurred:
    features that the guess misplaces would otherwise flatten the result.
    """
    inside = mask & (normals[..., 2] > _STEEP)
    lights, field = _factorise(images[:, inside].astype(float), normals[inside].astype(float))

    def blurred(vectors: np.ndarray) -> np.ndarray:
        image = np.zeros(normals.shape)
        image[inside] = vectors
        return blur(image, _GUESS_BLUR)[inside]

    def misfits(entries: np.ndarray, directions: np.ndarray) -> np.ndarray:
        matrix = entries.reshape(3, 3)
        albedo = np.linalg.norm(field @ matrix, axis=1) + 1e-12
        return np.c_[unit(directions @ matrix) - guess, _EVEN_ALBEDO * np.log(albedo)].ravel()

    guess = unit(blurred(normals[inside]))
    matrix = np.linalg.lstsq(field, normals[inside])[0]
    for _ in range(2):  # the blur needs the albedo, which needs the matrix
        directions = blurred(field / (np.linalg.norm(field @ matrix, axis=1)[:, None] + 1e-12))
        matrix = optimize.least_squares(
            misfits, matrix.ravel(), loss="cauchy", f_scale=_GUESS_ERROR, args=(directions,)
        ).x.reshape(3, 3)
    return unit(lights @ np.linalg.inv(matrix).T)


def _factorise(values: np.ndarray, normals: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Lights (K, 3) and a field (P, 3) whose product is the matte, lit values (K, P)."""
    strengths = np.linalg.svd(values, compute_uv=False)
    if len(strengths) < 3 or strengths[2] < _THIRD_AXIS * strengths[0]:
        raise ValueError(
            "the lights cannot be found: that needs three images or more, with the light moved "
            "well to the sides and also up or down"
        )
    lit = matte_weights(values, (values > CLIPPED) & (values <= 1))
    weights, field = lit, normals
    for _ in range(_FACTOR_ROUNDS):
        lights = least_squares(values.T, weights.T, field)
        field = least_squares(values, weights, lights, normals, 1e-3)
        errors = (values - lights @ field.T) / (np.linalg.norm(field, axis=1) + 1e-12)
        weights = lit / (1 + (errors / (_MISFIT * np.linalg.norm(lights, axis=1).mean())) ** 2)
    return lights, field
