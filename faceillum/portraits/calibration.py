"""A capture's lights from the face in it, whose fitted head stands in for a calibration object."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from ..core.colour import to_srgb
from ..core.warps import resize
from ..shading.heads import Part, head_model, see
from ..stereo.calibration import lights_from_shape
from ..stereo.photographs import Photographs, bounds, shape_within
from .portrait import largest_portrait

_SEARCHED_PIXELS, _COMPARED_PIXELS = 500_000, 64 * 56
_MARGIN = 0.3  # of the height, so that a face that fills the frame is found too


def lights_from_face(images: Iterable[ArrayLike]) -> np.ndarray:
    """Unit lights (N, 3) from linear photographs, whole or cropped, of one face that kept still.

    Seven well-spread lights do well. Raises `NoFaceError` if there is no face.
    """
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
    return lights_from_shape(
        faces, resize(view.normals[box], shape), resize(face[box], shape) > 0.9
    )
