"""The light that a portrait already has, as a point in its fitted head's cone (notebook 09).

Bare skin has about one colour, so its image is a non-negative mix of the head's images under
single lamps. One photograph cannot tell the skin's colour from the light's. The light is taken to
be white on the whole, and of strength 1 on the best-lit skin, which keeps the person's own tone.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import nnls

from ...core.directions import sphere
from ...shading.lighting import LUMA, STRONGEST, Lighting, highlights
from ...shading.rendering import render
from ...shading.surfaces import Surface
from .stage import Stage

_STEP = 3  # the fit reads every third row and column of the stage
_CANDIDATES = sphere(64)[:46]  # as far as 115 degrees from the camera
_SOFTNESS = 10.0  # degrees: half the gap between candidates
_ROUNDS = 3
_OUTLIER = 0.35  # a misfit of this share is as likely hair, a hand or glasses as skin
_NOISE = 0.15  # of well-lit skin: below it errors count absolutely, and above it relatively
# A free mix explains freckles and beards with lamps. So each lamp costs its strength and its
# square, the main light least, and so does a colour other than white.
_SIDE_COST, _MAIN_COST, _LINEAR_COST, _COLOUR_COST = 0.035, 0.004, 0.13, 0.01
_LEAST_FILL = 0.03  # no real shadow is black
_SHEEN, _DARKEST_TONE = 0.055, 0.08  # a highlight's light; darker skin than this is underexposed
_WELL_LIT = 96  # the percentile of the skin's shading that counts as 1


class Estimate(NamedTuple):
    lighting: Lighting
    tone: np.ndarray  # the linear RGB of well-lit bare skin
    misfit: float  # the typical share by which bare skin differs from the lit model


def sheen(tone: np.ndarray) -> np.ndarray:
    """A highlight's strength in each channel, relative to skin of this tone."""
    level = max(float(tone @ LUMA), 1e-9)
    hue = np.maximum(tone / level, 0.4)
    return (_SHEEN / max(level, _DARKEST_TONE) / hue).astype(np.float32)


def estimate_lighting(stage: Stage, main_light: np.ndarray) -> Estimate:
    """The mix of lamps that best explains the bare skin. `main_light` is the likeliest lamp."""
    some = np.s_[::_STEP, ::_STEP]
    trust = (stage.bare * np.minimum(2 * stage.surface.normals[..., 2], 1))[some]
    used = trust > 0.05 * trust.max()
    trust = trust.astype(float) / trust.max()
    trust, colours = trust[used], (stage.image[some] / stage.usual[some][..., None])[used]
    bright = max(float(np.percentile(colours @ LUMA, _WELL_LIT)), 1e-6)
    colours = colours / bright + 1e-4
    seen = colours @ LUMA

    directions = np.vstack([main_light, _CANDIDATES])
    small = Surface(used, stage.surface.normals[some], stage.surface.height[some] / _STEP)
    rays = render(small, directions)[:, used]
    rays += sheen(np.full(3, bright))[0] * highlights(small.normals[used].T, directions, rays)
    rays = np.vstack([rays, stage.openness[some][used]]).astype(float)

    costs = np.r_[_MAIN_COST, np.full(len(_CANDIDATES), _SIDE_COST), 0]
    belief, fitted = trust**3, seen  # cheeks and nose first; brow and chin join if they agree
    for _ in range(_ROUNDS):
        weights = belief / (_NOISE + (fitted + seen) / 2)
        strengths = _non_negative(rays, seen, weights / weights.sum(), costs)
        fitted = strengths @ rays
        errors = np.log((seen + 0.05) / (fitted + 0.05))
        belief = trust / (1 + (errors / _OUTLIER) ** 2) ** (2 - trust)

    strengths[-1] = max(strengths[-1], _LEAST_FILL)
    kept = strengths > 0.01 * strengths.max()
    kept[[0, -1]] = True  # the main light and the fill
    images = strengths[kept, None] * rays[kept]
    tints, hue = _tints(images, colours, belief)
    level = np.percentile(images.sum(0), _WELL_LIT)
    lamps = np.minimum(strengths[kept, None] * tints / level, STRONGEST)
    lighting = Lighting(directions[kept[:-1]], lamps[:-1], lamps[-1], _SOFTNESS)
    return Estimate(
        lighting, hue * bright * level, float(np.average(abs(errors), weights=trust**3))
    )


def _non_negative(
    rays: np.ndarray, seen: np.ndarray, weights: np.ndarray, costs: np.ndarray
) -> np.ndarray:
    """Weighted ridge regression with no negative strength, solved on its small normal equations."""
    weighted = rays * weights
    root = np.linalg.cholesky(weighted @ rays.T + np.diag(costs**2 + 1e-9))
    return nnls(root.T, np.linalg.solve(root, weighted @ seen - _LINEAR_COST * costs))[0]


def _tints(
    images: np.ndarray, colours: np.ndarray, belief: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each lamp's colour (K, 3) and the skin's (3,), both of brightness 1, from the skin's hues."""
    total, brightness = images.sum(0), colours @ LUMA
    hues = np.log((colours + 0.02) / (brightness[:, None] + 0.02))
    weights = belief * np.minimum(brightness, 0.4)
    weights /= weights.sum()
    hue = (belief @ colours) / (belief @ brightness)
    shares = images / total - (images @ belief / (total @ belief))[:, None]
    level = np.log(brightness + 0.05)
    level -= weights @ level
    # Cameras and skin itself make shadows redder, so that trend is no lamp's. Bluer shadows are.
    redder_shadows = (weights * level) @ (hues[:, 0] - hues[:, 2]) < 0
    terms = np.vstack([shares, level * redder_shadows])
    weighted = terms * weights
    normal = weighted @ terms.T + np.diag(np.r_[np.full(len(images), _COLOUR_COST), 1e-4])
    tints = np.exp(np.linalg.solve(normal, weighted @ (hues - weights @ hues))[:-1])
    tints /= (images @ belief) @ tints / (total @ belief)
    return tints / (tints @ LUMA)[:, None], hue
