"""The network's lamps as a `Lighting`."""

import numpy as np

from ...shading.lighting import LUMA, Lighting
from ...shading.poses import Pose
from .network import read_lamps

_SOFTNESS = 10  # degrees: of the estimated lamps, whose size is not estimated
_TINT_COST = 0.003  # keeps a lamp that hardly shows white


def lighting_from(
    lamps: np.ndarray, gain: np.ndarray, normals: np.ndarray, skin: np.ndarray, roll: float
) -> Lighting:
    """In the camera's frame, from the network's second output for a frame with this roll.

    The network's own lamps are nearly white, though its gain is not. So the lamps and the fill get
    the tints that best explain the gain's hue, where the weight `skin` is high.
    """
    directions, colours, fill = (one[0] for one in read_lamps(np, lamps))
    strengths = np.vstack([colours, fill]) @ LUMA
    some = np.s_[::3, ::3]
    weights, gains = skin[some].ravel(), gain[some].reshape(-1, 3)
    rays = np.maximum(normals[some].reshape(-1, 3) @ directions.T, 0)
    images = np.c_[rays, np.ones(len(rays))] * strengths
    shares = images / images.sum(1, keepdims=True)
    weighted = shares.T * weights / weights.sum()
    hues = np.log((gains @ LUMA)[:, None] / gains)
    normal = weighted @ shares + _TINT_COST * np.eye(len(strengths))
    tints = np.exp(np.linalg.solve(normal, weighted @ hues).clip(-0.7, 0.7))
    colours = tints * (strengths / (tints @ LUMA))[:, None]
    return Lighting(directions @ Pose(roll=roll).rotation.T, colours[:-1], colours[-1], _SOFTNESS)
