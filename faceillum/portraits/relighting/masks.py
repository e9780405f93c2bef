"""Which pixels around a face belong to a person."""

from typing import NamedTuple

import numpy as np

from ...core.arrays import to_gray
from ...core.filters import blur
from ...core.smoothing import depth_in, guided, ramp, spread
from ...core.warps import resize
from ..finding.frames import Frame
from ..finding.models import PERSON, invoke

MASK_SIZE = 256
_GUIDE_RADIUS, _GUIDE_NOISE = 3, 3e-4  # of the filter that moves an outline onto the image's edges
_OUTLINE = (0.4, 0.65)  # the probabilities between which the background gives way to the person
_MISSED = 0.6  # a mask that covers less of the fitted skull than this has missed the person
UNLIKE = (0.04, 0.14)  # distances in sRGB, from the wall's colour to surely another
# Centimetres inside each, from which a pixel is the person whatever its colour.
_SURE_IN_MASK, _SURE_IN_MODEL = (2, 7), (0.3, 1.8)
_NECK = 7  # centimetres; beyond it the model's shoulders turn with its head, as a person's do not


class Matte(NamedTuple):
    person: np.ndarray  # the share of each pixel
    outline: np.ndarray  # a weight: where that is for the full-size photograph to settle
    wall: np.ndarray  # the sRGB of the background nearby


def person_mask(photo: np.ndarray, frame: Frame) -> np.ndarray:
    """The probability of a person at each pixel of the frame, cut out at `MASK_SIZE`."""
    return invoke(PERSON, frame.cut(photo, MASK_SIZE, judged=0.5))[0][..., 0]


def person_matte(
    likely: np.ndarray, image: np.ndarray, model: np.ndarray, skull: np.ndarray, cm: float
) -> Matte:
    """The person in a small sRGB image, which has `cm` pixels a centimetre.

    `likely` is `person_mask`'s answer, `model` where the fitted head lies, and `skull` the same
    without its neck and ears.
    The network often takes in some wall, so whatever looks like the wall beside it is left out.
    """
    likely = resize(likely, image.shape)
    if likely[skull].sum() < _MISSED * skull.sum():
        likely = np.maximum(likely, ramp(depth_in(skull), 0, cm))
    snapped = guided(likely, to_gray(image), _GUIDE_RADIUS, _GUIDE_NOISE)
    matte = ramp(np.minimum(snapped, 2 * likely), *_OUTLINE)

    outside = likely < 0.3
    wall = spread(image, outside.astype(np.float32), 0.8 * cm)
    gap = image - wall
    unlike = ramp(np.sqrt(np.einsum("ijk,ijk->ij", gap, gap)), *UNLIKE)
    in_mask = depth_in(~outside) / cm
    in_model = ramp(depth_in(model & (likely > 0.5)) / cm, *_SURE_IN_MODEL)
    in_model *= ramp(depth_in(~skull) / cm, _NECK, 0)
    kept = np.max([unlike, ramp(in_mask, *_SURE_IN_MASK), in_model], axis=0)
    # Away from the outline, stray pixels of the wall's colour would be specks in the hair.
    kept += ramp(in_mask, 0.7, 1.5) * (blur(kept, 0.5 * cm) - kept)
    outline = ramp(depth_in(matte > 0.9), 3, 1) * (1 - in_model)
    return Matte(matte * kept, outline, wall)
