"""The touches by hand on the network's gain."""

import cv2
import numpy as np

from ...core.filters import blur
from ...core.smoothing import ramp, three_channels
from ...core.warps import resize
from ...shading.lighting import LUMA
from .head_maps import COARSE, SIDE, HeadMaps

TEETH = 0.7  # spared of any dimming: the model has none, and their white is no highlight
HUE_PULL = 0.9  # of the way from a fully lifted shadow's hue to the lit skin's
_PATCH = 0.3  # centimetres: finer colour is the person's own
_HAIR = (0.15, 0.4)  # of the lit skin's light, between which brows and beards give way to skin
_GREY = 2  # levels between the channels, within which a picture has no colour and must gain none


def sparing_teeth(logarithms: np.ndarray, head: HeadMaps) -> np.ndarray:
    """The gain's logarithms (3, H, W) as an RGB gain, which dims the mouth less."""
    dimming = np.minimum(logarithms[1], 0)
    logarithms = logarithms - TEETH * resize(head.mouth, dimming.shape) * dimming
    return cv2.merge(list(np.exp(logarithms.clip(-4, 4))))


def in_skin_colour(
    gain: np.ndarray, light: np.ndarray, head: HeadMaps, visible: np.ndarray
) -> np.ndarray:
    """The gain, tinted so that lifted skin has the hue of the skin that was lit.

    Without this, a cheek comes up as red as a camera's curve had made its shadow.
    """
    images = gain, light, head.bare * visible, visible * (1 - head.features)
    small_gain, light, bare, skin = (resize(one, (COARSE, COARSE)) for one in images)
    evened, lift = light * small_gain, small_gain @ LUMA
    level = evened @ LUMA
    hues = np.log(evened / three_channels(level))
    lit = bare * np.minimum(lift, 1 / lift) * ramp(light @ LUMA, 0, np.average(level, weights=bare))
    gap = np.tensordot(lit, hues) / lit.sum() - blur(hues, _PATCH * COARSE / SIDE)
    skin *= ramp(level / np.average(level, weights=lit), *_HAIR)
    pull = HUE_PULL * skin * np.maximum(1 - 1 / lift, 0)
    return gain * resize(np.exp(gap * three_channels(pull)), gain.shape)


def grey_if_grey(gain: np.ndarray, picture: np.ndarray) -> np.ndarray:
    is_grey = np.ptp(picture[::8, ::8], axis=2).max() <= _GREY
    return three_channels(gain @ LUMA) if is_grey else gain
