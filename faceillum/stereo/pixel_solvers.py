"""Every pixel's normal, albedo and colour, a batch at a time: as a glossy or as a matte surface."""

from collections.abc import Callable

import numpy as np

from ..core.arrays import to_gray
from ..core.directions import FRONTAL, direction
from ..core.parallel import each
from .lambertian import least_squares, matte_weights
from .masks import sample_of
from .materials import learn
from .palettes import Pixels
from .photographs import Photographs
from .reflectance import GLOSS, predict

_BATCH_VALUES, _BATCH_PIXELS = 400_000, 16_384  # what a thread works on at once

# Where no lamp's n.l reaches 0.7, albedo may pass that of the sample's well-lit pixels by a fifth.
_WELL_LIT, _UNSAMPLED = 0.7, 1.2
_COLOUR_LAMP = direction([45], 0).astype(np.float32)  # as in colorimetry's 45°/0° geometry

Solved = tuple[np.ndarray, np.ndarray]  # albedo * normal (P, 3); each value's weight in the colour
Solver = Callable[[np.ndarray, np.ndarray, np.ndarray], Solved]  # of values, clipped, flat indices
Layers = tuple[np.ndarray, np.ndarray, np.ndarray | None]


def solve_pixels(photos: Photographs, mask: np.ndarray, solver: Solver) -> Layers:
    """Albedo, normals and colour albedo. Outside the mask they are black, and face the camera."""
    albedo = np.zeros(mask.shape, np.float32)
    normals = np.full((*mask.shape, 3), FRONTAL, np.float32)
    colour = np.zeros_like(normals) if photos.in_colour else None

    def fill(pixels: np.ndarray) -> None:
        values, clipped = photos.at(pixels)
        field, weights = solver(to_gray(values, 1), clipped, pixels)
        albedo.reshape(-1, 1)[pixels] = lengths = np.linalg.norm(field, axis=1, keepdims=True)
        facing = np.maximum(field / (lengths + 1e-30), [-1, -1, 1e-6], dtype=field.dtype)
        normals.reshape(-1, 3)[pixels] = facing / np.linalg.norm(facing, axis=1)[:, None]
        if colour is not None:
            tint = np.maximum((weights.T[:, None] @ values.swapaxes(0, 1)), 0) + 1e-30
            colour.reshape(-1, 3)[pixels] = tint[:, 0] / to_gray(tint, 1) * lengths

    inside = np.flatnonzero(mask).astype(np.int32)
    size = min(_BATCH_PIXELS, 1 + _BATCH_VALUES // len(photos.images))
    each(fill, np.split(inside, range(size, len(inside), size)), local=True)
    return albedo, normals, colour


def glossy_solver(photos: Photographs, mask: np.ndarray, lights: np.ndarray) -> Solver:
    """Learn the materials, the lamps and the highest believable albedo from a sample."""
    chosen = sample_of(mask)
    sample, sample_clipped = photos.at(chosen)
    palette, lamps, *_ = learn(to_gray(sample, 1), sample_clipped, lights)
    ceiling = np.inf

    def solve(values: np.ndarray, clipped: np.ndarray, _: np.ndarray) -> Solved:
        pixels = Pixels(values, clipped, lamps)
        states, _, weights, _ = palette.fit(pixels)
        # A highlight has the lamp's colour, so colour comes from the values with least of it.
        diffuse = lamps.directions @ (states[:3] * np.maximum(1 - states[GLOSS], 1e-3))
        matte_share = np.clip(diffuse / (pixels.values + 1e-6), 1e-3, 1)
        field = states[:3] * _albedo_share(states)
        # A cast shadow's edge can pass for a very bright surface that every lamp only grazes.
        believable = np.maximum(ceiling / pixels.level, pixels.values.max(0) / _WELL_LIT)
        field *= np.minimum(1, believable / np.linalg.norm(field, axis=0))
        return (field * pixels.level).T, weights * np.square(matte_share * matte_share)

    field = solve(to_gray(sample, 1), sample_clipped, chosen)[0].astype(float)
    albedo = np.linalg.norm(field, axis=1)
    if (well_lit := (field @ lamps.directions.T).max(1) > _WELL_LIT * albedo).any():
        ceiling = _UNSAMPLED * float(np.quantile(albedo[well_lit], 0.99))
    return solve


def _albedo_share(states: np.ndarray) -> np.ndarray:
    """The share of each pixel's brightness A that shows head-on, under a lamp 45 degrees aside.

    Materials that look alike can divide their light differently between the diffuse part and a
    broad lobe. The diffuse part alone would jump wherever neighbours chose different ones.
    """
    head_on = states.copy()
    head_on[:3] = FRONTAL[:, None]
    return np.maximum(predict(head_on, _COLOUR_LAMP)[0] / _COLOUR_LAMP[0, 2], 1e-3)


def matte_solver(lights: np.ndarray, guide: np.ndarray | None = None, pull: float = 1e-7) -> Solver:
    """Least squares, drawn by `pull` to a `guide` of normals (H x W, 3)."""

    def solve(values: np.ndarray, clipped: np.ndarray, pixels: np.ndarray) -> Solved:
        weights = matte_weights(values, clipped)
        normals = FRONTAL if guide is None else guide[pixels]
        return least_squares(values, weights, lights, (normals, pull)), weights

    return solve
