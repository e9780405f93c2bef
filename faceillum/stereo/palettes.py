"""Fitting pixels, given the few materials that an object is made of.

Each pixel starts from the best match among those materials at 300 normals. It is then refined,
and may stray a little from its material.
"""

from typing import NamedTuple

import numpy as np

from ..core.directions import hemisphere
from .reflectance import predict, refine

_NORMALS = hemisphere(300).astype(np.float32)  # 8 degrees apart, from where the steps converge
_MATCHED_AT_ONCE = 256  # pixels, so that their scores stay in the cache

_SHADOW = 0.1  # of a pixel's 70th percentile
_DOUBT = np.float32(0.02)  # the weight of a shadowed or clipped value
_INDEPENDENT_LIGHTS = 48  # beyond so many, neighbouring lights only repeat each other's errors

# How far a pixel's gloss, sharpness, bounce, coat and roughness stray from its material's.
STRAY = np.array([0.15, 0.5, 0.07, 0.25, 0.07])
FIXED = 1e-5  # a share of that, which holds a pixel to its material

_STEPS = 10  # more gain under a hundredth of the error


class LampWeights(NamedTuple):
    """Each lamp's strength (K,), and how far its photograph is trusted (K,), up to 1."""

    strengths: np.ndarray
    trust: np.ndarray


class Pixels(NamedTuple):
    """Values (K, P) in units of each pixel's `level` (P,), and how far each value is trusted."""

    values: np.ndarray
    trust: np.ndarray
    level: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, clipped: np.ndarray, lamps: LampWeights) -> "Pixels":
        values = np.maximum(values, 0) / lamps.strengths.astype(np.float32)[:, None]
        bright = np.sort(values.T.copy())[:, int(0.7 * len(values))]
        trust = np.where((values > _SHADOW * bright) & ~clipped, np.float32(1), _DOUBT)
        trust *= lamps.trust[:, None]
        level = ((np.sqrt(values) * trust).sum(0) / trust.sum(0)) ** 2 + np.float32(1e-20)
        return cls(values / level, trust, level)


class PixelFit(NamedTuple):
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
        self.shades = np.maximum(predict(self.examples, lights), 1e-9)
        self.roots = np.sqrt(self.shades)  # compared as roots, so that highlights do not dominate

    def _explained(self, pixels: Pixels, part: slice) -> np.ndarray:
        """How much of each pixel's energy each example explains, (P, M x normals)."""
        trust = pixels.trust[:, part].T
        scores = (trust * np.sqrt(pixels.values[:, part].T)) @ self.roots
        scores *= scores
        scores /= trust @ self.shades
        return scores

    def best_explained(self, pixels: Pixels) -> np.ndarray:
        """How much of each pixel's energy each material explains at its best normal, (P, M)."""
        shape = -1, len(self.materials), len(_NORMALS)
        best = [self._explained(pixels, part).reshape(shape).max(2) for part in _parts(pixels)]
        return np.concatenate(best)

    def match(self, pixels: Pixels) -> tuple[np.ndarray, np.ndarray]:
        """Each pixel's best example, as its state (9, P) and the number of its material."""
        best = np.concatenate([self._explained(pixels, part).argmax(1) for part in _parts(pixels)])
        roots = self.roots.take(best, axis=1)
        shared = np.einsum("kp,kp,kp->p", pixels.trust, roots, np.sqrt(pixels.values))
        energy = np.einsum("kp,kp,kp->p", pixels.trust, roots, roots)
        states = np.ascontiguousarray(self.examples[:, best], np.float32)
        states[:3] *= (shared / energy) ** 2 + 1e-3
        return states, best // len(_NORMALS)

    def fit(self, pixels: Pixels) -> PixelFit:
        states, kinds = self.match(pixels)
        return improve(pixels, self.lights, states, self.materials[kinds], self.stray, _STEPS)


def _parts(pixels: Pixels) -> list[slice]:
    starts = range(0, len(pixels.level), _MATCHED_AT_ONCE)
    return [slice(start, start + _MATCHED_AT_ONCE) for start in starts]


def improve(
    pixels: Pixels,
    lights: np.ndarray,
    states: np.ndarray,
    materials: np.ndarray,
    stray: float,
    steps: int,
) -> PixelFit:
    """Refine states in place, each drawn to its own row of `materials` (P, 6)."""
    usual, firmness = np.zeros((2, 8, len(materials)), np.float32)
    usual[3:] = materials[:, :5].T
    firmness[3:] = max(1, len(lights) / _INDEPENDENT_LIGHTS) / (stray * STRAY[:, None]) ** 2
    firmness[3] /= (1.05 - materials[:, 0]) ** 2  # a metal's small diffuse part strays as little
    firmness[5] *= (states[:3] ** 2).sum(0)  # bounce strays relative to the level, not to A
    return PixelFit(
        states, *refine(pixels.values, pixels.trust, lights, states, usual, firmness, steps)
    )
