"""A capture's lights from the face in it, whose fitted head stands in for a calibration object."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike
from scipy import optimize

from ..core.colour import to_srgb
from ..core.directions import unit
from ..core.warps import resize
from ..portraits.portrait import largest_portrait
from ..shading.heads import Part, head_model, see
from ..stereo.lambertian import factorise, matte_weights
from ..stereo.masks import bounds
from ..stereo.photographs import CLIPPED, Photographs, shape_within

_SEARCHED_PIXELS, _COMPARED_PIXELS = 500_000, 64 * 56
_MARGIN = 0.3  # of the height, so that a face that fills the frame is found too
_MISFIT = 0.05  # of a pixel's brightest value: values further off than this are gloss or shadow
_THIRD_AXIS = 0.02  # the least singular value, beside the first, that shows a moving light

# Chosen on yaleB11-27.
_STEEP = 0.4  # n.z: steeper parts are the least like any guess
_GUESS_ERROR = 0.1  # radians: normals further from the guess are this object's own features
_EVEN_ALBEDO = 0.6  # the weight of albedo being even, beside that of the guessed normals


def lights_from_face(images: Iterable[ArrayLike]) -> np.ndarray:
    """Find the lamps from photographs of one face that kept still.

    The photographs fix the lights up to one 3 x 3 matrix. The matrix chosen brings the normals
    nearest to those of a fitted head, and makes the albedo most even.

    Parameters
    ----------
    images : (N, H, W) or (N, H, W, 3) array, or a list of images
        Linear photographs, whole or cropped, each under one lamp. Seven well-spread lamps do well.

    Returns
    -------
    lights : (N, 3) array
        Unit vectors toward the lamps: x right, y up, z to the camera.

    Raises
    ------
    NoFaceError
        If there is no face.

    References
    ----------
    .. [1] H. Hayakawa, "Photometric stereo under a light source with arbitrary motion",
           JOSA A 11(11), 1994.

    Examples
    --------
    >>> import faceillum as fi
    >>> from faceillum.core import angle_between
    >>> faces = fi.load_faces()
    >>> one = faces[faces.subsets == 3].of(faces.names[0])
    >>> bool(angle_between(fi.lights_from_face(one.images), one.lights).mean() < 8)
    True
    """
    values, guess = face_values(images)
    strengths = np.linalg.svd(values, compute_uv=False)
    if len(strengths) < 3 or strengths[2] < _THIRD_AXIS * strengths[0]:
        raise ValueError(
            "the lights cannot be found: that needs three images or more, with the light moved "
            "well to the sides and also up or down"
        )
    lit = matte_weights(values, (values > CLIPPED) & (values <= 1))
    lights, field, _ = factorise(values, lit, _MISFIT * values.max(0) + 1e-9)

    def misfits(entries: np.ndarray) -> np.ndarray:
        vectors = field @ entries.reshape(3, 3)
        albedo = np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-12
        return np.c_[vectors / albedo - guess, _EVEN_ALBEDO * np.log(albedo)].ravel()

    start = np.linalg.lstsq(field, guess)[0].ravel()
    best = optimize.least_squares(misfits, start, loss="cauchy", f_scale=_GUESS_ERROR).x
    return unit(lights @ np.linalg.inv(best.reshape(3, 3)).T)


def face_values(images: Iterable[ArrayLike]) -> tuple[np.ndarray, np.ndarray]:
    """Grey values (K, P) on a small copy of the face, and the fitted head's normals (P, 3)."""
    small = Photographs(images).small(_SEARCHED_PIXELS)
    evenly_lit = to_srgb(small.mean(0) / small.mean(0).max())
    margin = round(_MARGIN * len(evenly_lit))
    portrait = largest_portrait(np.pad(evenly_lit, margin, constant_values=evenly_lit.mean()))
    origin = portrait.placement.origin - [margin, margin, 0]
    view = see(portrait.shape, portrait.placement._replace(origin=origin), evenly_lit.shape)

    face = view.raster.interpolate(head_model().parts != Part.HEAD)
    box = bounds(face > 0.5)
    shape = shape_within(face[box].shape, _COMPARED_PIXELS)
    face, normals, *faces = (resize(layer[box], shape) for layer in (face, view.normals, *small))
    inside = (face > 0.9) & (normals[..., 2] > _STEEP)
    return np.array(faces, float)[:, inside], unit(normals[inside])
