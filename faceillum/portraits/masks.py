"""Which pixels around a face belong to a person."""

import cv2
import numpy as np

from ..core.warps import resize
from .frames import Frame
from .models import PERSON, run_network

MASK_SIZE = 256
_CONTEXT = 1.0
_GUIDE_RADIUS, _GUIDE_NOISE = 4, 3e-4
_CUT = (0.55, 0.9)


def person_mask(photo: np.ndarray, frame: Frame) -> np.ndarray:
    """The probability of a person at each pixel of the frame, cut out at `MASK_SIZE`."""
    return run_network(PERSON, frame.cut(photo, MASK_SIZE, judged=0.5))[0][..., 0]


def person_matte(
    photo: np.ndarray, frame: Frame, image: np.ndarray, face: np.ndarray
) -> np.ndarray:
    """The person's share of each pixel of `image`, the frame's small sRGB copy.

    The network's outline is moved onto the image's own edges, and errs toward the inside.
    The fitted `face` counts as a person, whatever the network says.
    """
    likely = resize(person_mask(photo, frame), image.shape)
    likely = np.maximum(likely, cv2.erode(face, np.ones((5, 5))))
    snapped = cv2.ximgproc.guidedFilter(image, likely, _GUIDE_RADIUS, _GUIDE_NOISE)
    return np.clip((np.minimum(snapped, 2 * likely) - _CUT[0]) / (_CUT[1] - _CUT[0]), 0, 1)
