"""Which pixels around a face belong to a person."""

import numpy as np

from ..core.arrays import to_gray
from ..core.filters import blur
from ..core.warps import resize
from .frames import Frame
from .models import PERSON, run_network
from .weights import depth_in, guided, ramp, spread

MASK_SIZE = 256
_GUIDE_RADIUS, _GUIDE_NOISE = 3, 3e-4  # of the filter that moves an outline onto the image's edges
_OUTLINE = (0.4, 0.65)  # the probabilities between which the background gives way to the person
_MISSED = 0.6  # a mask that covers less of the fitted skull than this has missed the person
_UNLIKE = (0.04, 0.14)  # distances in sRGB, from the wall's colour to surely another
# Centimetres inside each, from which a pixel is the person whatever its colour. The model's neck
# and shoulders turn with its head, as a person's do not.
_SURE_IN_MASK, _SURE_IN_MODEL, _SURE_IN_SKULL = (3, 7), (1.5, 3), (0.3, 1)


def person_mask(photo: np.ndarray, frame: Frame) -> np.ndarray:
    """The probability of a person at each pixel of the frame, cut out at `MASK_SIZE`."""
    return run_network(PERSON, frame.cut(photo, MASK_SIZE, judged=0.5))[0][..., 0]


def person_matte(
    likely: np.ndarray, image: np.ndarray, model: np.ndarray, skull: np.ndarray, cm: float
) -> np.ndarray:
    """The person's share of each pixel of a small sRGB image, which has `cm` pixels a centimetre.

    `likely` is `person_mask`'s answer, `model` where the fitted head lies, and `skull` the same
    without its neck and ears.
    The network often takes in some wall, so whatever looks like the wall beside it is left out.
    """
    likely = resize(likely, image.shape)
    if likely[skull].sum() < _MISSED * skull.sum():
        likely = np.maximum(likely, ramp(depth_in(skull), 0, cm))
    snapped = guided(likely, to_gray(image), _GUIDE_RADIUS, _GUIDE_NOISE)
    matte = ramp(np.minimum(snapped, 2 * likely), *_OUTLINE)

    wall = likely < 0.3
    gap = image - spread(image, wall.astype(np.float32), 0.8 * cm)
    unlike = ramp(np.sqrt(np.einsum("ijk,ijk->ij", gap, gap)), *_UNLIKE)
    in_mask = depth_in(~wall) / cm
    kept = np.maximum(unlike, ramp(in_mask, *_SURE_IN_MASK))
    for region, sure in ((model, _SURE_IN_MODEL), (skull, _SURE_IN_SKULL)):
        kept = np.maximum(kept, ramp(depth_in(region & (likely > 0.5)) / cm, *sure))
    # Away from the outline, stray pixels of the wall's colour would be specks in the hair.
    return matte * (kept + ramp(in_mask, 0.7, 1.5) * (blur(kept, 0.4 * cm) - kept))
