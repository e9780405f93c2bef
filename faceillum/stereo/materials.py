"""What an object is made of, and how strong its lamps were, learnt from a sample of its pixels.

One pixel cannot tell a broad highlight from a tilt, but many pixels with different normals can.
The constants were chosen on the renders of tests/stereo/scenes.py.
"""

import itertools
from typing import NamedTuple

import numpy as np
from scipy.optimize import lsq_linear

from .palettes import FIXED, STRAY, LampWeights, Palette, PixelFit, Pixels, improve
from .reflectance import HIGHEST, LOWEST, Material, linearise

_MOST_MATERIALS = 3
_WORTH_A_MATERIAL = 0.1  # the fall in log squared error that earns one more, under 24 lights
_WORTH_GLOSS = 0.02  # the fall in log misfit that earns leaving Lambert's law

_ROUNDS, _STEPS_IN_A_ROUND = 12, 3
_SETTLED = 2e-3  # a round that changes nothing by more is the last
_CAUTION = 0.01  # damps a material's steps; with much more, narrow rigs do not converge in time

_SYSTEMATIC = 0.3  # the share of a misfit that averaging over pixels does not remove
_UNEVEN = 0.03  # lamps whose strengths were this far off have misled the choice of materials
_BAD_FRAME = 1.5  # times the usual photograph's error, beyond which one is discounted
_LEAST_ERROR = 0.3  # misfits: a smaller usual error is no standard to hold a photograph to
_FEWEST_TO_OUTVOTE = 6  # photographs; among fewer, a bad one spreads its error over all


class Learnt(NamedTuple):
    palette: Palette
    lamps: LampWeights
    log_misfit: float  # of the materials alone, which leaves every pixel three unknowns


def learn(values: np.ndarray, clipped: np.ndarray, lights: np.ndarray) -> Learnt:
    """The materials and lamps that explain a sample of values (K, P). Lambert's law wins a tie."""
    given = np.linalg.norm(lights, axis=1)
    directions = (lights / given[:, None]).astype(np.float32, order="C")
    stated = LampWeights(given, np.ones(len(lights)))
    lambert = Palette(np.array([Material()]), directions, FIXED)
    if len(lights) == 3:  # three values fit any material and any strengths
        return Learnt(lambert, stated, 0)
    sample = _Sample(values, clipped, directions, given)
    matte = sample.adapt(lambert, stated)
    candidates = Palette(_candidates(), directions)
    glossy = sample.adapt(sample.choose(candidates, stated), stated)
    if np.log(glossy.lamps.strengths / given).std() > _UNEVEN or glossy.lamps.trust.min() < 0.1:
        glossy = sample.adapt(sample.choose(candidates, glossy.lamps), glossy.lamps)
    return glossy if glossy.log_misfit < matte.log_misfit - _WORTH_GLOSS else matte


def _candidates() -> np.ndarray:
    """Matte finishes, and paints and metals from faintly to wholly glossy."""
    bounce, coat = 0.01, 0.8
    materials = [Material(bounce=bounce, coat=coat), Material(bounce=bounce, rough=0.2), Material()]
    for gloss, width, tail in itertools.product(
        (0.15, 0.4, 0.7, 0.9, 0.97), (0.07, 0.15, 0.3), (2, 8)
    ):
        glossy = Material(gloss, -2 * np.log(width), bounce * (1 - 0.9 * gloss), coat, 0, tail)
        materials.append(glossy)
        if gloss < 0.8:
            materials.append(glossy._replace(coat=0))
    return np.array(materials)


class _Sample(NamedTuple):
    values: np.ndarray
    clipped: np.ndarray
    lights: np.ndarray
    given: np.ndarray  # the lamps' strengths, as the user states them

    def under(self, lamps: LampWeights) -> Pixels:
        return Pixels.of(self.values, self.clipped, lamps)

    def choose(self, candidates: Palette, lamps: LampWeights) -> Palette:
        """The few candidates that together match the sample best, chosen greedily."""
        pixels = Pixels(*(part[..., ::2] for part in self.under(lamps)))  # half are enough here
        energies = (pixels.trust * pixels.values).sum(0)[:, None] + 1e-12
        costs = np.log(np.maximum(1 - candidates.best_explained(pixels) / energies, 0) + 1e-3)
        worth = _WORTH_A_MATERIAL * max(1, 24 / len(self.lights))
        chosen = [costs.mean(0).argmin()]
        while len(chosen) < _MOST_MATERIALS:
            so_far = costs[:, chosen].min(1, keepdims=True)
            with_each = np.minimum(costs, so_far).mean(0)
            if with_each.min() > so_far.mean() - worth:
                break
            chosen.append(with_each.argmin())
        return Palette(candidates.materials[chosen], self.lights)

    def adapt(self, palette: Palette, lamps: LampWeights) -> Learnt:
        """Fit the pixels, then correct the lamps and any materials that are not fixed; repeat."""
        materials, stray = palette.materials.copy(), palette.stray
        pixels = self.under(lamps)
        states, kinds = palette.match(pixels)
        for _ in range(_ROUNDS):
            before = np.r_[materials.ravel(), np.log(lamps.strengths), lamps.trust / 10]
            fit = improve(pixels, self.lights, states, materials[kinds], FIXED, _STEPS_IN_A_ROUND)
            if palette.stray > FIXED:
                curvatures, slopes = _material_equations(pixels, fit, self.lights)
                for kind in np.unique(kinds):
                    own = kinds == kind
                    _step(materials[kind, :5], curvatures[own].mean(0), slopes[own].mean(0))
            gains = _log_gains(pixels, fit, self.lights, np.log(lamps.strengths / self.given))
            lamps = LampWeights(self.given * np.exp(gains), _frame_trust(pixels, fit))
            pixels = self.under(lamps)
            after = np.r_[materials.ravel(), np.log(lamps.strengths), lamps.trust / 10]
            if np.abs(after - before).max() < _SETTLED:
                break
        misfits = Palette(materials, self.lights, FIXED).fit(pixels).misfits
        return Learnt(Palette(materials, self.lights, stray), lamps, np.log(misfits).mean())


def _material_equations(
    pixels: Pixels, fit: PixelFit, lights: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's equations, (P, 5, 5) and (P, 5), for its material, with A n eliminated."""
    rows = linearise(fit.states, lights)
    rows[:, 8] = pixels.values - rows[:, 8]
    rows *= (np.sqrt(fit.weights) / fit.misfits)[:, None]
    rows = np.ascontiguousarray(rows.T, float)
    full = rows @ rows.swapaxes(1, 2)
    absorbed = np.linalg.solve(full[:, :3, :3] + np.eye(3), full[:, :3, 3:])
    reduced = full[:, 3:8, 3:] - full[:, 3:8, :3] @ absorbed
    return reduced[..., :5], reduced[..., 5]


def _step(material: np.ndarray, curvature: np.ndarray, slope: np.ndarray) -> None:
    """Move a material's five numbers by a damped Newton step that stays within their bounds."""
    root = np.linalg.cholesky(curvature + np.diag(_CAUTION / STRAY**2))
    room = LOWEST[3:] - material, HIGHEST[3:] - material
    material += lsq_linear(root.T, np.linalg.solve(root, slope), room, "bvls").x


def _frame_trust(pixels: Pixels, fit: PixelFit) -> np.ndarray:
    """Weights (K,) that discount a photograph that fits much worse than the others."""
    if len(pixels.values) < _FEWEST_TO_OUTVOTE:
        return np.ones(len(pixels.values))
    errors = np.median(np.abs(pixels.values - fit.predictions) / fit.misfits, axis=1)
    bearable = _BAD_FRAME * max(float(np.median(errors)), _LEAST_ERROR)
    return (bearable / np.maximum(errors, bearable)) ** 2


def _log_gains(pixels: Pixels, fit: PixelFit, lights: np.ndarray, so_far: np.ndarray) -> np.ndarray:
    """One Newton step on the logarithms of the lamps' gains, with the pixels' normals eliminated.

    Gains that vary evenly across the rig look much like a tilted object. They are believed only
    as far as the other gains, which nothing else could explain, show the lamps to be uneven.
    """
    weights = fit.weights / fit.misfits**2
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
