"""A face seen from the front: the photograph sampled through its fitted head."""

import functools
from typing import NamedTuple

import cv2
import numpy as np

from ..core.arrays import to_float
from ..core.filters import blur
from ..core.warps import apply, part_to_warp, sample
from ..shading.heads import crop_placement, crop_view, head_model
from ..shading.poses import Placement
from .frames import Frame

_REACH = 32  # centimetres: a square this wide around the eyes holds the face in any pose
_SMOOTHING = 2.5  # crop pixels: the mesh's folds at nostrils and lips would print as false edges
# The width that a piece of skin shows the camera, as a share of its width from the front, between
# which it goes from hidden to seen.
_FORESHORTENING = (0.15, 0.55)
_FEATHER = 4  # crop pixels
_SHADING = 16  # crop pixels: brightness that varies more slowly than this is taken for lighting


class Unwrapping(NamedTuple):
    """Where each pixel of the crop lies in a picture, (192, 168, 2), and how well it is seen."""

    places: np.ndarray
    seen: np.ndarray

    @classmethod
    def through(cls, points: np.ndarray, rotation: np.ndarray) -> "Unwrapping":
        """The map given by a head's vertices (V, 2) in the picture, and its rotation."""
        straight = _smooth(crop_view().raster.interpolate(points))
        # Along a row of the crop, hidden skin is where the picture's place stalls or runs back.
        along = straight @ (rotation[:2, 0] * [1, -1]).astype(np.float32)
        along /= np.median(np.linalg.norm(np.diff(straight, axis=0), axis=2))
        along /= np.linalg.norm(rotation[:2, 0])
        if rotation[2, 0] < 0:  # the crop's left is nearer, and hides what is to the right
            front = np.maximum.accumulate(along, axis=1)
        else:
            front = np.minimum.accumulate(along[:, ::-1], axis=1)[:, ::-1]
        seen = np.interp(np.gradient(front, axis=1), _FORESHORTENING, [0, 1]).astype(np.float32)
        return cls(straight, np.clip(2 * blur(seen, _FEATHER) - 1, 0, 1))


def look_through(
    photo: np.ndarray, vertices: np.ndarray, placement: Placement
) -> tuple[np.ndarray, np.ndarray]:
    """The photograph's values in the mean head's crop, and how well each is seen, from 0 to 1.

    `vertices` are the fitted head's, in the photograph's pixels.
    """
    size = round(_REACH * _crop_scale())
    around = Frame(*placement.origin[:2], _REACH * placement.scale).matrix(size)
    part, from_part = part_to_warp(photo, around, (size, size))
    in_part = apply(cv2.invertAffineTransform(from_part), apply(around, vertices[:, :2]))
    places, seen = Unwrapping.through(in_part, placement.rotation)
    return sample(to_float(part), places), seen


def unwrap(photo: np.ndarray, vertices: np.ndarray, placement: Placement) -> np.ndarray:
    """The aligned crop in the photograph's own values and channels.

    What a turned head hides is filled from the mirror half, at the brightness of the skin nearby.
    """
    face, seen = look_through(photo, vertices, placement)
    if face.ndim == 3:
        seen = np.dstack([seen] * 3)
    mirrored, both = face[:, ::-1], seen * seen[:, ::-1] + 1e-4
    floor = 0.02 * face.mean() + 1e-20
    gain = blur(both * (face + floor), _SHADING) / blur(both * (mirrored + floor), _SHADING)
    borrowed = np.maximum(seen[:, ::-1] - seen, 0)
    return face + borrowed * (np.minimum(gain * mirrored, face.max()) - face)


def _smooth(places: np.ndarray) -> np.ndarray:
    """Blurred places. Continuing their slope past the border keeps the crop from shrinking."""
    margin = round(3 * _SMOOTHING)
    wide = np.pad(places, [(margin,), (margin,), (0,)], "reflect", reflect_type="odd")
    return np.ascontiguousarray(blur(wide, _SMOOTHING)[margin:-margin, margin:-margin])


@functools.cache
def _crop_scale() -> float:
    return crop_placement(head_model().mean).scale
