"""The touches by hand on the network's answer."""

import cv2
import numpy as np

from ...core.filters import blur
from ...core.smoothing import ramp, three_channels
from ...shading.lighting import LUMA
from .head_maps import CM, FINE, SIDE, HeadMaps

OUTLINE = (0.45, 0.85)  # the network's probabilities between which the wall gives way to the person
CORNERS = 0.6  # centimetres from the wall, within which a pixel of its colour is the wall
_SURE = 5  # the network's logit from which a pixel is the person, whatever its colour
_WALL_LIKE = (7, 3)  # distances in 8-bit levels, from surely another colour to the same
HUE_PULL = 0.9  # of the way from a fully lifted shadow's hue to the lit skin's
_TINT_COST = 0.003  # keeps a lamp that hardly shows white


def probability(logits: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-logits.clip(-20, 20)))


def matte_of(logits: np.ndarray, picture: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """The network rounds the outline's corners. There, what has just the wall's colour is wall."""
    matte = ramp(probability(logits), *OUTLINE) * (inside > 0)
    on_rim = np.uint8(inside < 0.99)  # mixed with the black beyond the photograph
    picture = cv2.copyTo(cv2.dilate(picture, np.ones((7, 7))), on_rim, picture.copy())
    wall, reach = np.uint8(matte == 0) & ~on_rim, (2 * round(CORNERS * FINE / SIDE) + 1,) * 2
    count = cv2.boxFilter(wall, cv2.CV_32F, reach)
    near = np.flatnonzero((count > 0.02) & (matte > 0) & (logits < _SURE))
    sums = cv2.boxFilter(cv2.bitwise_and(picture, picture, mask=wall), cv2.CV_32F, reach)
    gaps = picture.reshape(-1, 3)[near] - sums.reshape(-1, 3)[near] / count.reshape(-1, 1)[near]
    alike = np.zeros(matte.size, np.float32)
    alike[near] = ramp(np.linalg.norm(gaps, axis=1), *_WALL_LIKE)
    return matte * (1 - alike.reshape(matte.shape))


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
