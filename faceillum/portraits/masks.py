"""Which pixels around a face belong to a person."""

import cv2
import numpy as np

from ..core.warps import resize
from .frames import Frame
from .models import PERSON, run_network

MASK_SIZE = 256
_CONTEXT = 1.0
_GUIDE_RADIUS, _GUIDE_NOISE = 4, 3e-4
_LIKE = (0.04, 0.14)
_CUT = (0.55, 0.9)


def person_mask(photo: np.ndarray, frame: Frame) -> np.ndarray:
    """The probability of a person at each pixel of the frame, cut out at `MASK_SIZE`."""
    return run_network(PERSON, frame.cut(photo, MASK_SIZE, judged=0.5))[0][..., 0]


def person_matte(
    photo: np.ndarray, frame: Frame, image: np.ndarray, face: np.ndarray, covered: np.ndarray
) -> np.ndarray:
    """The person's share of each pixel of `image`, the frame's small sRGB copy.

    The network's outline is moved onto the image's own edges, and errs toward the inside.
    The fitted `face` counts as a person, whatever the network says.
    """
    likely = resize(person_mask(photo, frame), image.shape)
    likely = np.maximum(likely, cv2.erode(face, np.ones((5, 5))))
    snapped = cv2.ximgproc.guidedFilter(image, likely, _GUIDE_RADIUS, _GUIDE_NOISE)
    matte = np.clip((np.minimum(snapped, 2 * likely) - _CUT[0]) / (_CUT[1] - _CUT[0]), 0, 1)
    return matte * _unlike_background(image, likely, covered)


def _unlike_background(image, likely, covered):
    from .stage import spread, ramp, CM
    from ..core.filters import blur
    outside = np.float32(likely < 0.3)
    gap = image - spread(image, outside, 0.8)
    unlike = ramp(np.sqrt(np.einsum("ijk,ijk->ij", gap, gap)), *_LIKE)
    depth = cv2.distanceTransform(np.uint8(likely >= 0.3), cv2.DIST_L2, 3) / CM
    within = cv2.distanceTransform(np.uint8(covered * likely > 0.5), cv2.DIST_L2, 3) / CM
    sure = np.maximum(ramp(depth, 2, 5), ramp(within, 0.2, 1.0))
    kept = np.maximum(unlike, sure)
    return np.minimum(blur(kept, 1.0), np.maximum(kept, ramp(depth, 0.5, 1.2)))

