"""Finding the lamps: from a mirror ball, or from an object whose shape is roughly known."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage, optimize

from ..core.arrays import to_gray
from ..core.directions import FRONTAL, unit
from ..core.filters import blur
from .lambertian import least_squares, matte_weights
from .photographs import CLIPPED, Photographs, as_mask, bounds

_ROUND = 0.95  # the share of a ball's mask that must lie within its circle
_LARGEST_GLINT = 0.08  # of the ball's area; a matte ball's bright side is far larger
_FAINTEST_GLINT = 0.05  # of the brightest one

_FACTOR_ROUNDS = 15
_MISFIT = 0.05  # of a pixel's albedo: values further off than this are gloss or shadow
_THIRD_AXIS = 0.02  # the least singular value, beside the first, that shows a moving light

# Chosen on yaleB11-27.
_STEEP = 0.4  # n.z: steeper parts are the least like any guess
_GUESS_BLUR = 3  # pixels
_GUESS_ERROR = 0.1  # radians: normals further from the guess are this object's own features
_EVEN_ALBEDO = 0.6  # the weight of albedo being even, beside that of the guessed normals


def lights_from_sphere(images: Iterable[ArrayLike], mask: ArrayLike) -> np.ndarray:
    """Unit lights (N, 3) from photographs of a mirror ball, whose outline `mask` gives.

    Each lamp lies along the line of sight, reflected at the middle of its glint. What shines in
    every photograph, such as a window, is ignored.
    """
    photos = Photographs(images)
    ball = as_mask(mask, photos.shape)
    box = bounds(ball)
    ball = ndimage.binary_fill_holes(ball[box])
    middle, radius = _circle(ball)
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


def _circle(mask: np.ndarray) -> tuple[np.ndarray, float]:
    """The middle (row, column) and the radius of a round mask."""
    places = np.argwhere(mask)
    middle, radius = places.mean(0), (len(places) / np.pi) ** 0.5
    if np.mean(np.linalg.norm(places - middle, axis=1) < radius + 0.5) < _ROUND:
        raise ValueError("the mirror ball's mask is not round: it must cover one whole ball alone")
    return middle, radius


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
