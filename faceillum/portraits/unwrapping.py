"""A face seen from the front: the photograph sampled through its fitted head."""

import functools

import cv2
import numpy as np

from ..core.arrays import to_float
from ..core.filters import blur
from ..core.warps import apply, part_to_warp, sample
from ..shading.heads import crop_placement, crop_view, head_model
from ..shading.poses import Placement
from .finding.frames import Frame

_REACH = 32  # centimetres: a square this wide around the eyes holds the face in any pose
_SMOOTHING = 2.5  # crop pixels: the mesh's folds at nostrils and lips would print as false edges
# The width that a piece of skin shows the camera, as a share of its width from the front, between
# which it goes from hidden to seen.
_HIDDEN, _SEEN = 0.15, 0.55
_FEATHER = 4  # crop pixels
_SHADING = 1 / 12  # of the crop's height: brightness that varies more slowly is taken for lighting


def unwrap(photo: np.ndarray, vertices: np.ndarray, placement: Placement) -> np.ndarray:
    """The mean head's aligned crop, in the photograph's own values and channels.

    `vertices` are the fitted head's, in the photograph's pixels.
    """
    size = round(_REACH * _crop_scale())
    x, y, _ = placement.origin
    around = Frame(x, y, _REACH * placement.scale).matrix(size)
    part, from_part = part_to_warp(photo, around, (size, size))
    in_part = apply(cv2.invertAffineTransform(from_part), apply(around, vertices[:, :2]))
    places = crop_places(in_part)
    return fill_hidden(sample(to_float(part), places), visibility(places, placement.rotation))


def crop_places(points: np.ndarray) -> np.ndarray:
    """Where each pixel of the crop lies in a picture, (192, 168, 2), given the vertices' places."""
    margin = round(3 * _SMOOTHING)
    places = crop_view().raster.interpolate(points)
    # Continuing the slope past the border keeps the blur from shrinking the crop.
    wide = np.pad(places, [(margin,), (margin,), (0,)], "reflect", reflect_type="odd")
    return np.ascontiguousarray(blur(wide, _SMOOTHING)[margin:-margin, margin:-margin])


def visibility(places: np.ndarray, rotation: np.ndarray) -> np.ndarray:
    """How well the camera sees each pixel of the crop, from 0 to 1.

    Along a row of the crop, skin is hidden where its place in the picture stalls or runs back.
    """
    sideways = (rotation[:2, 0] * [1, -1]).astype(np.float32)
    down = places[1::8, ::8] - places[:-1:8, ::8]
    pixel = np.median(np.linalg.norm(down, axis=2))
    along = places @ sideways / (pixel * np.linalg.norm(sideways) + 1e-9)
    if rotation[2, 0] < 0:  # the crop's left is nearer, and hides what is to its right
        reached = np.maximum.accumulate(along, axis=1)
    else:
        reached = np.minimum.accumulate(along[:, ::-1], axis=1)[:, ::-1]
    seen = np.clip((np.gradient(reached, axis=1) - _HIDDEN) / (_SEEN - _HIDDEN), 0, 1)
    return np.clip(2 * blur(seen, _FEATHER) - 1, 0, 1)


def fill_hidden(face: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """A crop of any size with hidden skin taken from the mirror half, lit as the skin nearby."""
    seen = np.dstack([seen] * 3) if face.ndim == 3 else seen
    mirrored, both = face[:, ::-1], seen * seen[:, ::-1] + 1e-4
    nearby = blur(both * (face + 0.02 * face.mean()), _SHADING * len(face)) + 1e-20
    filling = np.minimum(mirrored * nearby / nearby[:, ::-1], face.max())
    return face + np.maximum(seen[:, ::-1] - seen, 0) * (filling - face)


@functools.cache
def _crop_scale() -> float:
    return crop_placement(head_model().mean).scale
