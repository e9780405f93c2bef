"""What an object is made of, and how strong its lamps were, learnt from a sample of its pixels.

One pixel cannot tell a broad highlight from a tilt, but many pixels with different normals can.
The constants were chosen on the renders of tests/stereo/scenes.py.
"""

from itertools import product
from typing import NamedTuple

import numpy as np
from scipy.optimize import lsq_linear

from .gauss_newton import HIGHEST, LOWEST, PixelFit
from .palettes import FIXED, STRAY, Lamps, Palette, Pixels
from .reflectance import VALUE, Material, linearise

# Where the search starts: matte finishes, and paints and metals from faintly to wholly glossy,
# with lobes of three widths, coated or bare.
_GLOSSY = [
    Material(gloss, -2 * np.log(width), bounce=0.01 * (1 - 0.9 * gloss), coat=coat)
    for gloss, width, coat in product((0.15, 0.4, 0.7, 0.9, 0.97), (0.07, 0.15, 0.3), (0.8, 0))
    if coat or gloss < 0.8
]
_MATTE = [Material(bounce=0.01, coat=0.8), Material(bounce=0.01, rough=0.2), Material()]
_CANDIDATES = np.array(_MATTE + _GLOSSY)
_MOST_MATERIALS = 3
_WORTH_A_MATERIAL = 0.1  # the fall in log squared error that earns one more, under 24 lights
_WORTH_GLOSS = 0.02  # the fall in log misfit that earns leaving Lambert's law

_ROUNDS, _STEPS_IN_A_ROUND = 12, 3
_CAUTION = 0.01  # damps a material's steps; with much more, narrow rigs do not converge in time

_SYSTEMATIC = 0.3  # the share of a misfit that averaging over pixels does not remove
_BAD_FRAME = 1.5  # times the usual photograph's error, beyond which one is discounted
_LEAST_ERROR = 0.3  # misfits: a smaller usual error is no standard to hold a photograph to
_FEWEST_TO_OUTVOTE = 6  # photographs; among fewer, a bad one spreads its error over all


class Learnt(NamedTuple):
    palette: Palette
    lamps: Lamps
    log_misfit: float  # of the materials alone, which leaves every pixel three unknowns
    predictions: np.ndarray  # of the sample's values, likewise


def learn(values: np.ndarray, clipped: np.ndarray, lights: np.ndarray) -> Learnt:
    """The materials and lamps that explain a sample of values (K, P). Lambert's law wins a tie."""
    given = np.linalg.norm(lights, axis=1)
    directions = (lights / given[:, None]).astype(np.float32, order="C")
    stated = Lamps(directions, given, np.ones(len(lights)))
    lambert = Palette(np.array([Material()], float), directions, FIXED)
    if len(lights) == 3:  # three values fit any material and any strengths
        return Learnt(lambert, stated, 0, values)

    def adapt(palette: Palette) -> Learnt:
        """Fit the pixels, then correct the lamps and any materials that are not fixed; repeat."""
        materials, lamps, pixels = palette.materials.copy(), stated, Pixels(values, clipped, stated)
        states, kinds = palette.match(pixels)
        for _ in range(_ROUNDS):
            fit = pixels.fit(states, materials[kinds], FIXED, _STEPS_IN_A_ROUND)
            if palette.stray > FIXED:
                _improve_materials(materials, kinds, pixels, fit)
            gains = _log_gains(pixels, fit, np.log(lamps.strengths / given))
            lamps = Lamps(directions, given * np.exp(gains), _frame_trust(pixels, fit))
            states, pixels = fit.states, Pixels(values, clipped, lamps)
        fit = Palette(materials, directions, FIXED).fit(pixels)
        predictions = fit.predictions * pixels.level * lamps.strengths[:, None]
        palette = Palette(materials, directions, palette.stray)
        return Learnt(palette, lamps, np.log(fit.misfits).mean(), predictions)

    matte = adapt(lambert)
    # Half the pixels are enough to choose by. Uneven lamps would mislead, so they are corrected.
    glossy = adapt(_choose(Pixels(values[:, ::2], clipped[:, ::2], matte.lamps)))
    return glossy if glossy.log_misfit < matte.log_misfit - _WORTH_GLOSS else matte


def _choose(pixels: Pixels) -> Palette:
    """The few candidates that together match the pixels best, chosen greedily."""
    parts = Palette(_CANDIDATES, pixels.lights).explained(pixels)
    best = [part.reshape(len(part), len(_CANDIDATES), -1).max(2) for part in parts]
    energies = (pixels.trust * pixels.values).sum(0)[:, None] + 1e-12
    costs = np.log(np.maximum(1 - np.concatenate(best) / energies, 0) + 1e-3)
    worth = _WORTH_A_MATERIAL * max(1, 24 / len(pixels.lights))
    chosen = [costs.mean(0).argmin()]
    while len(chosen) < _MOST_MATERIALS:
        so_far = costs[:, chosen].min(1, keepdims=True)
        with_each = np.minimum(costs, so_far).mean(0)
        if with_each.min() > so_far.mean() - worth:
            break
        chosen.append(with_each.argmin())
    return Palette(_CANDIDATES[chosen], pixels.lights)


def _improve_materials(
    materials: np.ndarray, kinds: np.ndarray, pixels: Pixels, fit: PixelFit
) -> None:
    """Move each material by a damped Newton step within bounds, with its pixels' A n eliminated."""
    rows = linearise(fit.states, pixels.lights)
    rows[:, VALUE] = pixels.values - rows[:, VALUE]
    rows *= (np.sqrt(fit.weights) / fit.misfits)[:, None]
    rows = np.ascontiguousarray(rows.T, float)
    full = rows @ rows.swapaxes(1, 2)
    absorbed = np.linalg.solve(full[:, :3, :3] + np.eye(3), full[:, :3, 3:])
    reduced = full[:, 3:VALUE, 3:] - full[:, 3:VALUE, :3] @ absorbed
    for kind in np.unique(kinds):
        system = reduced[kinds == kind].mean(0)  # the curvature, and a last column of slopes
        root = np.linalg.cholesky(system[:, :-1] + np.diag(_CAUTION / STRAY**2))
        room = LOWEST[3:] - materials[kind], HIGHEST[3:] - materials[kind]
        materials[kind] += lsq_linear(root.T, np.linalg.solve(root, system[:, -1]), room, "bvls").x


def _frame_trust(pixels: Pixels, fit: PixelFit) -> np.ndarray:
    """Weights (K,) that discount a photograph that fits much worse than the others."""
    if len(pixels.values) < _FEWEST_TO_OUTVOTE:
        return np.ones(len(pixels.values))
    errors = np.median(np.abs(pixels.values - fit.predictions) / fit.misfits, axis=1)
    bearable = _BAD_FRAME * max(float(np.median(errors)), _LEAST_ERROR)
    return (bearable / np.maximum(errors, bearable)) ** 2


def _log_gains(pixels: Pixels, fit: PixelFit, so_far: np.ndarray) -> np.ndarray:
    """One Newton step on the logarithms of the lamps' gains, with the pixels' normals eliminated.

    Gains that vary evenly across the rig look much like a tilted object. They are believed only
    as far as the other gains, which nothing else could explain, show the lamps to be uneven.
    """
    lights, weights = pixels.lights, fit.weights / fit.misfits**2
    leverage = weights * fit.predictions
    direct = (leverage * fit.predictions).sum(1)
    slope = (leverage * (pixels.values - fit.predictions)).sum(1) / direct.mean()
    products = np.tensordot(weights, lights[:, :, None] * lights[:, None], (0, 0))
    roots = np.linalg.cholesky(np.linalg.inv(products + (1e-3 + 1e-6 * products.max()) * np.eye(3)))
    absorbed = (lights @ roots.T.astype(np.float32, order="C")).swapaxes(0, 1) * leverage[:, None]
    absorbed = absorbed.reshape(len(lights), -1)
    curvature = (np.diag(direct) - absorbed @ absorbed.T) / direct.mean()

    def held_by(ridge: float) -> np.ndarray:
        held = curvature + ridge * np.eye(len(lights))
        return np.linalg.solve(held, slope + curvature @ so_far)

    unevenness = held_by(0.05).std() + 1e-9
    gains = held_by((_SYSTEMATIC * np.median(fit.misfits) / unevenness) ** 2)
    return np.clip(gains - np.median(gains), -2, 2)
