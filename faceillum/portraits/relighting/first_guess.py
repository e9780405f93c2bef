"""The first guess at a portrait's shading: a point in its fitted head's cone (notebook 09).

Bare skin has about one albedo, so its image is a non-negative mix of the head's images under
single lamps. `fit_cone` uses only what NumPy and PyTorch share, so training runs this very code.
"""

from typing import Any

import numpy as np

from ...core.directions import FRONTAL, sphere
from ...core.warps import resize
from ...shading.rendering import render
from ...shading.surfaces import Surface
from .head_maps import COARSE, SIZE, HeadMaps

LAMPS = np.vstack([FRONTAL, sphere(64)[:46]])  # as far as 115 degrees from the camera
_RIDGE = 2e-4  # without it, grazing lamps would explain beards and fringes
_STEPS = 60


def cone_rays(head: HeadMaps) -> np.ndarray:
    """The head's images under each of `LAMPS`, and last under a diffuse fill: (K, COARSE ** 2)."""
    shape, step = (COARSE, COARSE), SIZE // COARSE
    height = head.surface.height[::step, ::step] / step
    small = Surface(np.ones(shape), resize(head.surface.normals, shape), height)
    rays = np.concatenate([render(small, LAMPS), resize(head.openness, shape)[None]])
    return rays.reshape(len(rays), -1)


def fit_cone(rays: Any, seen: Any, weights: Any) -> Any:
    """The non-negative mix (..., 1, P) of rays (..., K, P) that is nearest to `seen` (..., 1, P).

    The pixels' `weights` sum to one. The solver is Beck and Teboulle's accelerated projection.
    """
    weighted = rays * weights
    gram, wanted = weighted @ rays.mT, seen @ weighted.mT
    step = 1 / gram.sum(-1)[..., None, :].clip(min=_RIDGE)  # row sums bound the curvature
    strengths = ahead = 0 * wanted
    for count in range(_STEPS):
        before = strengths
        strengths = (ahead + step * (wanted - ahead @ gram - _RIDGE * ahead)).clip(min=0)
        ahead = strengths + count / (count + 3) * (strengths - before)
    return strengths @ rays
