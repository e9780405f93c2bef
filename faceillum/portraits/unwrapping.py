"""A face seen from the front: the photograph sampled through its fitted head."""

import cv2
import numpy as np

from ..core.arrays import to_float
from ..core.warps import apply, part_to_warp, sample
from ..shading.heads import crop_placement, crop_view, head_model
from ..shading.poses import Placement
from .frames import Frame

_REACH = 32  # centimetres: a square this wide around the eyes holds the face in any pose


def unwrap(photo: np.ndarray, vertices: np.ndarray, placement: Placement) -> np.ndarray:
    """The mean head's aligned crop, in the photograph's own values and channels.

    `vertices` are the fitted head's, in the photograph's pixels.
    """
    size = round(_REACH * crop_placement(head_model().mean).scale)
    around = Frame(*placement.origin[:2], _REACH * placement.scale).matrix(size)
    part, from_part = part_to_warp(photo, around, (size, size))
    in_part = apply(cv2.invertAffineTransform(from_part), apply(around, vertices[:, :2]))
    places = crop_view().raster.interpolate(in_part)
    return sample(to_float(part), places)
