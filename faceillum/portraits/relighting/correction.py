"""The old shading, corrected from the photograph itself (notebook 09).

A real shadow never lies exactly where the model's does, and dividing by the model's would leave a
bright and a dark fringe. Whatever the model leaves unexplained is albedo, or else error in its
shading. Albedo is much the same on both halves of a face, and the shading errs most in shadows and
near their edges. Given those variances, least squares shares the remainder out between the two.
All values are logarithms.
"""

import cv2
import numpy as np

from ...core.filters import blur
from ...core.smoothing import spread, three_channels
from ...core.warps import sample
from ...shading.lighting import LUMA
from .stage import CM, Stage

_MISPLACED = 0.45  # centimetres by which a shadow's edge may be off
# The shading's variance: anywhere, for each squared step nearby, and for its squared darkness.
_ANYWHERE, _AT_EDGES, _IN_SHADOW = 0.02, 0.5, 0.08
# The albedo's variance: shared by both halves on bare skin and elsewhere, and of one half alone.
_SHARED_BARE, _SHARED_ELSEWHERE, _ONE_SIDED = 0.03, 0.4, 0.02
_COLOUR_SHARE = 0.3  # lips and blushes vary in hue more than light does
_BROAD, _MOST_LOPSIDED = 1.2, 0.6  # centimetres; a larger difference is a hand or hair


def lopsidedness(stage: Stage, skin: np.ndarray, unexplained: np.ndarray) -> np.ndarray:
    """How much brighter each half of the face broadly is than the mean of both. That is light."""
    grey = unexplained @ LUMA
    both = stage.bare * skin * stage.mirror_seen * sample(skin, stage.mirror)
    excess = np.clip((grey - sample(grey, stage.mirror)) / 2, -_MOST_LOPSIDED, _MOST_LOPSIDED)
    return spread(excess * both / (both + 0.05), both + 0.02 * stage.face + 1e-4, _BROAD * CM)


def shading_error(
    stage: Stage, skin: np.ndarray, unexplained: np.ndarray, shading: np.ndarray
) -> np.ndarray:
    """The part of `unexplained` (H, W, 3) that is error in the model's `shading`."""
    level = np.log(shading @ LUMA + 0.02)
    reach = np.ones((2 * round(_MISPLACED * CM) + 1,) * 2)
    step = blur(cv2.morphologyEx(level, cv2.MORPH_GRADIENT, reach), 0.3 * CM)
    variance = (_ANYWHERE + _AT_EDGES * step**2 + _IN_SHADOW * np.minimum(level, 0) ** 2) * skin
    variance *= 1 - 0.9 * np.maximum(stage.eyes, stage.mouth)  # their whites are no highlights
    shared = _SHARED_BARE + _SHARED_ELSEWHERE * (1 - stage.bare) ** 2

    twin_variance = sample(variance + _ONE_SIDED / (skin**2 + 0.01), stage.mirror)
    told = stage.mirror_seen * shared / (shared + twin_variance)  # by the other half
    surprise = unexplained - three_channels(told) * sample(unexplained, stage.mirror)
    share = variance / (variance + _ONE_SIDED + shared * (1 - told))

    grey = surprise @ LUMA
    share /= np.sqrt(1 + (share * grey) ** 2 / (4 * variance + 1e-6))  # two deviations at most
    surprise = _COLOUR_SHARE * surprise + (1 - _COLOUR_SHARE) * three_channels(grey)
    return blur(three_channels(share) * surprise, 0.1 * CM)
