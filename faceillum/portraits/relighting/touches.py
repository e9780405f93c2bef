"""The touches by hand on the network's answer."""

import cv2
import numpy as np

from ...core.filters import blur
from ...core.smoothing import ramp, spread, three_channels
from ...shading.lighting import LUMA
from .head_maps import CM, FINE, SIDE, HeadMaps

OUTLINE = (0.2, 0.6)  # the network's probabilities between which the wall gives way to the person
ALIKE = 3.5  # 8-bit levels, within which colour cannot tell the person from the wall
_AROUND = 0.4  # centimetres over which the two colours are taken
_NEAR = 0.04  # of the pixels there, if they are wall, make a pixel near the outline
_MIXED = (0.3, 0.8)  # of the way from the wall's colour to the person's: from none of them to all
HUE_PULL = 0.9  # of the way from a fully lifted shadow's hue to the lit skin's
_TINT_COST = 0.003  # keeps a lamp that hardly shows white


def probability(logits: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-logits.clip(-20, 20)))


def matte_of(logits: np.ndarray, picture: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """The network's outline is smooth. Near it, what has the wall's colour is the wall.

    Where the wall is busy, or looks like the person, the network's word stands.
    """
    matte, colours = ramp(probability(logits), *OUTLINE) * (inside > 0), picture.astype(np.float32)
    is_wall, sigma = (matte == 0) * inside, _AROUND * FINE / SIDE
    nearness = ramp(blur(is_wall, sigma), 0, _NEAR)
    near = np.flatnonzero(matte * nearness > 0)
    wall, person = (spread(colours, one, sigma) for one in (is_wall, (matte == 1) * inside))
    own, whole = (
        cv2.transform(np.square(one - wall), np.ones((1, 3))) for one in (colours, person)
    )
    doubt = spread(own, is_wall, sigma).flat[near] + ALIKE**2
    share = np.sqrt((own.flat[near] + doubt) / (whole.flat[near] + doubt))
    matte.flat[near] *= 1 - nearness.flat[near] * (1 - ramp(share, *_MIXED))
    return matte


def toward_lit_skin(
    evened: np.ndarray, lift: np.ndarray, head: HeadMaps, seen: np.ndarray
) -> np.ndarray:
    """A gain that gives lifted skin the hue of the skin that was lit.

    The network leaves some of the red that heavy grading puts into shadows.
    """
    hues = np.log(evened / three_channels(evened @ LUMA))
    lifted = 1 - np.exp(-np.maximum(lift, 0))
    lit, skin = head.bare * seen * np.exp(-abs(lift)), seen * (1 - head.features)
    gap = np.tensordot(lit, hues) / lit.sum() - blur(hues, 0.2 * CM)
    return np.exp(gap * three_channels(HUE_PULL * lifted * skin))


def tinted(
    directions: np.ndarray,
    strengths: np.ndarray,
    gain: np.ndarray,
    head: HeadMaps,
    seen: np.ndarray,
) -> np.ndarray:
    """Colours (K + 1, 3) for lamps and a last fill of these strengths: those that the gain undoes.

    The network's own lamps are nearly white, though its gain is not.
    """
    some = np.s_[::3, ::3]
    weights, gains = (head.bare * seen)[some].ravel(), gain[some].reshape(-1, 3)
    rays = np.maximum(head.surface.normals[some].reshape(-1, 3) @ directions.T, 0)
    images = np.c_[rays, np.ones(len(rays))] * strengths
    shares = images / images.sum(1, keepdims=True)
    weighted = shares.T * weights / weights.sum()
    hues = np.log((gains @ LUMA)[:, None] / gains)
    normal = weighted @ shares + _TINT_COST * np.eye(len(strengths))
    tints = np.exp(np.linalg.solve(normal, weighted @ hues).clip(-0.7, 0.7))
    return tints * (strengths / (tints @ LUMA))[:, None]
