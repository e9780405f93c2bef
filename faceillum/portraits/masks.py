"""Which pixels around a face belong to a person."""

import cv2
import numpy as np

from ..core.filters import blur
from ..core.warps import resize
from .frames import Frame
from .models import PERSON, run_network
from .weights import depth_in, ramp, spread

MASK_SIZE = 256
_GUIDE_RADIUS, _GUIDE_NOISE = 3, 3e-4  # of the filter that moves an outline onto the image's edges
_OUTLINE = (0.4, 0.65)  # the probabilities between which the background gives way to the person
_MISSED = 0.7  # a mask that covers less of the fitted face than this has missed the person
_UNLIKE = (0.04, 0.14)  # distances in sRGB, from the wall's colour to surely another
# Centimetres inside each, from which a pixel is the person whatever its colour.
_SURE_IN_MASK, _SURE_IN_HEAD, _SURE_IN_FACE = (3, 7), (1.5, 3), (0.3, 1)


def person_mask(photo: np.ndarray, frame: Frame) -> np.ndarray:
    """The probability of a person at each pixel of the frame, cut out at `MASK_SIZE`."""
    return run_network(PERSON, frame.cut(photo, MASK_SIZE, judged=0.5))[0][..., 0]


def person_matte(
    likely: np.ndarray, image: np.ndarray, face: np.ndarray, head: np.ndarray, cm: float
) -> np.ndarray:
    """The person's share of each pixel of a small sRGB image, which has `cm` pixels a centimetre.

    `likely` is `person_mask`'s answer, and `face` and `head` are where the fitted model lies.
    The network often takes in some wall, so whatever looks like the wall beside it is left out.
    """
    likely = resize(likely, image.shape)
    if np.vdot(likely, face) < _MISSED * face.sum():
        likely = np.maximum(likely, cv2.erode(face, np.ones((5, 5))))
    snapped = cv2.ximgproc.guidedFilter(image, likely, _GUIDE_RADIUS, _GUIDE_NOISE)
    matte = ramp(np.minimum(snapped, 2 * likely), *_OUTLINE)

    wall = likely < 0.3
    gap = image - spread(image, wall.astype(np.float32), 0.8 * cm)
    unlike = ramp(np.sqrt(np.einsum("ijk,ijk->ij", gap, gap)), *_UNLIKE)
    in_mask, in_head = depth_in(~wall) / cm, depth_in(head & (likely > 0.5)) / cm
    sure = np.maximum(ramp(in_mask, *_SURE_IN_MASK), ramp(in_head, *_SURE_IN_HEAD))
    sure = np.maximum(sure, ramp(depth_in((face > 0.1) & (likely > 0.5)) / cm, *_SURE_IN_FACE))
    kept = np.maximum(unlike, sure)
    # Away from the outline, stray pixels of the wall's colour would be specks in the hair.
    return matte * (kept + ramp(in_mask, 0.7, 1.5) * (blur(kept, 0.4 * cm) - kept))
