"""What an object is made of, learnt from a sample of its pixels, and the normals that follow.

One pixel cannot tell a broad highlight from a tilt, but many pixels with different normals can.
So a few materials are fitted to the whole object first. Each pixel then starts from the best
match among those materials at 300 normals, and may stray a little from its material.
"""

import itertools
from typing import NamedTuple

import numpy as np

from ..core.directions import hemisphere
from .reflectance import HIGHEST, LOWEST, Material, refine, shade

_NORMALS = hemisphere(300).astype(np.float32)  # 8 degrees apart, from where the steps converge
_MOST_MATERIALS = 3
_MATCHED_AT_ONCE = 256  # pixels, so that their scores stay in the cache

_SHADOW = 0.1  # of a pixel's 70th percentile
_DOUBT = np.float32(0.02)  # the weight of a shadowed or clipped value
_INDEPENDENT_LIGHTS = 48  # beyond so many, neighbouring lights only repeat each other's errors

# How far a pixel's gloss, sharpness, bounce, coat and roughness stray from its material's.
_STRAY = np.array([0.15, 0.5, 0.07, 0.25, 0.07])
_FIXED = 1e-5  # a share of that, which holds a pixel to its material

_ROUNDS, _STEPS_IN_A_ROUND, _STEPS = 12, 3, 10
_OVERSHOOT = 1.5  # pixels lag behind their material, so it moves further than they do
_WORTH_A_MATERIAL = 0.1  # the fall in log squared error that earns one more, under 24 lights
_WORTH_GLOSS = 0.05  # the fall in log misfit that earns leaving Lambert's law
_SYSTEMATIC = 0.3  # the share of a misfit that averaging over pixels does not remove
_BAD_FRAME = 1.5  # times the usual photograph's error, beyond which one is discounted
_LEAST_ERROR = 0.3  # misfits: a smaller usual error is no standard to hold a photograph to
_FEWEST_TO_OUTVOTE = 6  # photographs; among fewer, a bad one spreads its error over all
_UNEVEN = 0.03  # lamps whose strengths were this far off have misled the choice of materials


class Lamps(NamedTuple):
    """Each lamp's strength (K,), and how far its photograph is trusted (K,), up to 1."""

    strengths: np.ndarray
    trust: np.ndarray


class Pixels(NamedTuple):
    """Values (K, P) in units of each pixel's `level` (P,), and how far each value is trusted."""

    values: np.ndarray
    trust: np.ndarray
    level: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, clipped: np.ndarray, lamps: Lamps) -> "Pixels":
        values = np.maximum(values, 0) / lamps.strengths.astype(np.float32)[:, None]
        bright = np.sort(values.T.copy())[:, int(0.7 * len(values))]
        trust = np.where((values > _SHADOW * bright) & ~clipped, np.float32(1), _DOUBT)
        trust *= lamps.trust[:, None]
        level = ((np.sqrt(values) * trust).sum(0) / trust.sum(0)) ** 2 + np.float32(1e-20)
        return cls(values / level, trust, level)


class Fit(NamedTuple):
    """Pixels' states (9, P), predicted values and weights (K, P), and relative misfits (P,)."""

    states: np.ndarray
    predictions: np.ndarray
    weights: np.ndarray
    misfits: np.ndarray


class Palette:
    """Materials (M, 6) under unit lights. Pixels `stray` from them by this share of the usual."""

    def __init__(self, materials: np.ndarray, lights: np.ndarray, stray: float = 1) -> None:
        self.materials, self.lights, self.stray = materials, lights, stray
        normals = np.tile(_NORMALS, (len(materials), 1))
        self.examples = np.c_[normals, np.repeat(materials, len(_NORMALS), axis=0)].T
        self.shades = np.maximum(shade(self.examples, lights), 0)
        self.roots = np.sqrt(self.shades)  # compared as roots, so that highlights do not dominate

    def explained(self, pixels: Pixels, part: slice) -> np.ndarray:
        """How much of each pixel's energy each example explains, (P, M x normals)."""
        trust = pixels.trust[:, part].T
        scores = (trust * np.sqrt(pixels.values[:, part].T)) @ self.roots
        energies = trust @ self.shades
        energies += 1e-9
        scores *= scores
        scores /= energies
        return scores

    def match(self, pixels: Pixels) -> tuple[np.ndarray, np.ndarray]:
        """Each pixel's best example, as its state (9, P) and the number of its material."""
        best = np.concatenate([self.explained(pixels, part).argmax(1) for part in _parts(pixels)])
        roots = self.roots[:, best]
        shared = np.einsum("kp,kp,kp->p", pixels.trust, roots, np.sqrt(pixels.values))
        energy = np.einsum("kp,kp,kp->p", pixels.trust, roots, roots)
        states = np.ascontiguousarray(self.examples[:, best], np.float32)
        states[:3] *= (shared / (energy + 1e-9)) ** 2 + 1e-3
        return states, best // len(_NORMALS)

    def fit(self, pixels: Pixels) -> Fit:
        states, kinds = self.match(pixels)
        return _improve(pixels, self.lights, states, self.materials[kinds], self.stray, _STEPS)


class Learnt(NamedTuple):
    palette: Palette
    lamps: Lamps
    log_misfit: float  # of the materials alone, which leaves every pixel three unknowns


def learn(values: np.ndarray, clipped: np.ndarray, lights: np.ndarray) -> Learnt:
    """The materials and lamps that explain a sample of values (K, P). Lambert's law wins a tie."""
    given = np.linalg.norm(lights, axis=1)
    directions = (lights / given[:, None]).astype(np.float32, order="C")
    stated = Lamps(given, np.ones(len(lights)))
    lambert = Palette(np.array([Material()]), directions, _FIXED)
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


def _parts(pixels: Pixels) -> list[slice]:
    starts = range(0, len(pixels.level), _MATCHED_AT_ONCE)
    return [slice(start, start + _MATCHED_AT_ONCE) for start in starts]


def _improve(
    pixels: Pixels,
    lights: np.ndarray,
    states: np.ndarray,
    materials: np.ndarray,
    stray: float,
    steps: int,
) -> Fit:
    """Refine states in place, each drawn to its own row of `materials` (P, 6)."""
    usual, firmness = np.zeros((2, 8, len(materials)), np.float32)
    usual[3:] = materials[:, :5].T
    firmness[3:] = max(1, len(lights) / _INDEPENDENT_LIGHTS) / (stray * _STRAY[:, None]) ** 2
    firmness[3] /= (1.05 - materials[:, 0]) ** 2  # a metal's small diffuse part strays as little
    firmness[5] *= (states[:3] ** 2).sum(0)  # bounce strays relative to the level, not to A
    return Fit(states, *refine(pixels.values, pixels.trust, lights, states, usual, firmness, steps))


class _Sample(NamedTuple):
    values: np.ndarray
    clipped: np.ndarray
    lights: np.ndarray
    given: np.ndarray  # the lamps' strengths, as the user states them

    def under(self, lamps: Lamps) -> Pixels:
        return Pixels.of(self.values, self.clipped, lamps)

    def choose(self, candidates: Palette, lamps: Lamps) -> Palette:
        """The few candidates that together match the sample best, chosen greedily."""
        pixels = self.under(lamps)
        shape = -1, len(candidates.materials), len(_NORMALS)
        best = [candidates.explained(pixels, part).reshape(shape).max(2) for part in _parts(pixels)]
        energies = (pixels.trust * pixels.values).sum(0)[:, None] + 1e-12
        costs = np.log(np.maximum(1 - np.concatenate(best) / energies, 0) + 1e-3)
        worth = _WORTH_A_MATERIAL * max(1, 24 / len(self.lights))
        chosen = [costs.mean(0).argmin()]
        while len(chosen) < _MOST_MATERIALS:
            so_far = costs[:, chosen].min(1, keepdims=True)
            with_each = np.minimum(costs, so_far).mean(0)
            if with_each.min() > so_far.mean() - worth:
                break
            chosen.append(with_each.argmin())
        return Palette(candidates.materials[chosen], self.lights)

    def adapt(self, palette: Palette, lamps: Lamps) -> Learnt:
        """Fit the pixels, move each material to its pixels' median, correct the lamps; repeat."""
        materials, stray = palette.materials.copy(), palette.stray
        pixels = self.under(lamps)
        states, kinds = palette.match(pixels)
        for _ in range(_ROUNDS):
            fit = _improve(pixels, self.lights, states, materials[kinds], stray, _STEPS_IN_A_ROUND)
            for kind in np.unique(kinds):
                lag = np.median(states[3:8, kinds == kind], axis=1) - materials[kind, :5]
                moved = materials[kind, :5] + _OVERSHOOT * lag
                materials[kind, :5] = moved.clip(LOWEST[3:], HIGHEST[3:])
            gains = _log_gains(pixels, fit, self.lights, np.log(lamps.strengths / self.given))
            lamps = Lamps(self.given * np.exp(gains), _frame_trust(pixels, fit))
            pixels = self.under(lamps)
        misfits = Palette(materials, self.lights, _FIXED).fit(pixels).misfits
        return Learnt(Palette(materials, self.lights, stray), lamps, np.log(misfits).mean())


def _frame_trust(pixels: Pixels, fit: Fit) -> np.ndarray:
    """Weights (K,) that discount a photograph that fits much worse than the others."""
    if len(pixels.values) < _FEWEST_TO_OUTVOTE:
        return np.ones(len(pixels.values))
    errors = np.median(np.abs(pixels.values - fit.predictions) / fit.misfits, axis=1)
    bearable = _BAD_FRAME * max(float(np.median(errors)), _LEAST_ERROR)
    return (bearable / np.maximum(errors, bearable)) ** 2


def _log_gains(pixels: Pixels, fit: Fit, lights: np.ndarray, so_far: np.ndarray) -> np.ndarray:
    """One Newton step on the logarithms of the lamps' gains, with the pixels' normals eliminated.

    Gains that vary evenly across the rig look much like a tilted object. They are believed only
    as far as the other gains, which nothing else could explain, show the lamps to be uneven.
    """
    weights = fit.weights.astype(float) / fit.misfits**2
    leverage = weights * fit.predictions
    direct = (leverage * fit.predictions).sum(1)
    slope = (leverage * (pixels.values - fit.predictions)).sum(1) / direct.mean()
    products = np.tensordot(weights, lights[:, :, None] * lights[:, None], (0, 0))
    roots = np.linalg.cholesky(np.linalg.inv(products + 1e-3 * np.eye(3)))
    absorbed = (leverage[..., None] * np.tensordot(lights, roots, (1, 1))).reshape(len(lights), -1)
    curvature = (np.diag(direct) - absorbed @ absorbed.T) / direct.mean()

    def held_by(ridge: float) -> np.ndarray:
        held = curvature + ridge * np.eye(len(lights))
        return np.linalg.solve(held, slope + curvature @ so_far)

    unevenness = held_by(0.05).std() + 1e-9
    gains = held_by((_SYSTEMATIC * np.median(fit.misfits) / unevenness) ** 2)
    return np.clip(gains - np.median(gains), -2, 2)
