"""A capture's lights from the face in it, whose fitted head stands in for a calibration object."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from ..core.colour import to_srgb
from ..core.warps import resize
from ..portraits.portrait import largest_portrait
from ..shading.heads import Part, head_model, see
from ..stereo.photographs import Photographs, bounds, shape_within
from .calibration import lights_from_shape

_SEARCHED_PIXELS, _COMPARED_PIXELS = 500_000, 64 * 56
_MARGIN = 0.3  # of the height, so that a face that fills the frame is found too


def lights_from_face(images: Iterable[ArrayLike]) -> np.ndarray:
    """Find the lamps from photographs of one face that kept still.

    The photographs fix the lights up to one 3 x 3 matrix, and a fitted head chooses that.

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
    return lights_from_shape(*face_patch(images))


def face_patch(images: Iterable[ArrayLike]) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Small grey images (K, h, w) of the face alone, the fitted head's normals, and its mask."""
    small = Photographs(images).small(_SEARCHED_PIXELS)
    evenly_lit = small.mean(0)
    evenly_lit = to_srgb(evenly_lit / evenly_lit.max())
    margin = round(_MARGIN * len(evenly_lit))
    portrait = largest_portrait(np.pad(evenly_lit, margin, constant_values=evenly_lit.mean()))

    origin = portrait.placement.origin - [margin, margin, 0]
    view = see(portrait.shape, portrait.placement._replace(origin=origin), evenly_lit.shape)
    face = view.raster.interpolate(head_model().parts != Part.HEAD)
    box = bounds(face > 0.5)
    shape = shape_within(face[box].shape, _COMPARED_PIXELS)
    faces = np.array([resize(image[box], shape) for image in small])
    return faces, resize(view.normals[box], shape), resize(face[box], shape) > 0.9
