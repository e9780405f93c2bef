"""Fitting pixels, given the few materials that an object is made of.

Each pixel starts from the best match among those materials at 300 normals. It is then refined,
and may stray a little from its material.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..core.directions import hemisphere
from .gauss_newton import PixelFit, refine
from .reflectance import BOUNCE, UNKNOWNS, predict

_NORMALS = hemisphere(300).astype(np.float32)  # 8 degrees apart, from where the steps converge
_MATCHED_AT_ONCE = 128  # pixels, so that their scores stay in the cache

_SHADOW = 0.1  # of a pixel's 70th percentile
_DOUBT = np.float32(0.02)  # the weight of a shadowed or clipped value

# How far a pixel's gloss, sharpness, bounce, coat and roughness stray from its material's.
STRAY = np.array([0.15, 0.5, 0.07, 0.25, 0.07])
FIXED = 1e-5  # a share of that, which holds a pixel to its material

_STEPS = 10  # more gain under a hundredth of the error


class Lamps(NamedTuple):
    """Unit directions (K, 3), strengths (K,), and how far each photograph is trusted, up to 1."""

    directions: np.ndarray
    strengths: np.ndarray
    trust: np.ndarray


class Pixels:
    """Values (K, P) in units of each pixel's `level` (P,), and how far each value is trusted."""

    def __init__(self, values: np.ndarray, clipped: np.ndarray, lamps: Lamps) -> None:
        values = np.maximum(values, 0) / lamps.strengths.astype(np.float32)[:, None]
        bright = np.sort(values.T.copy())[:, int(0.7 * len(values))]
        trust = np.where((values > _SHADOW * bright) & ~clipped, np.float32(1), _DOUBT)
        trust *= lamps.trust[:, None]
        self.level = ((np.sqrt(values) * trust).sum(0) / trust.sum(0)) ** 2 + np.float32(1e-20)
        self.values, self.trust, self.lights = values / self.level, trust, lamps.directions

    def fit(self, states: np.ndarray, materials: np.ndarray, stray: float, steps: int) -> PixelFit:
        """Refine states, each drawn to its own row of `materials` (P, 5)."""
        usual, firmness = prior = np.zeros((2, UNKNOWNS, len(materials)), np.float32)
        usual[3:] = materials.T
        firmness[3:] = 1 / (stray * STRAY[:, None]) ** 2
        firmness[BOUNCE] *= (states[:3] ** 2).sum(0)  # it strays relative to the level, not to A
        return refine(states, self.lights, np.stack([self.values, self.trust]), prior, steps)


class Palette:
    """Materials (M, 5) under unit lights. Pixels `stray` from them by this share of the usual."""

    def __init__(self, materials: np.ndarray, lights: np.ndarray, stray: float = 1) -> None:
        self.materials, self.stray = materials, stray
        normals = np.tile(_NORMALS, (len(materials), 1))
        self.examples = np.r_[normals.T, materials.T.repeat(len(_NORMALS), 1)].astype(np.float32)
        self.shades = np.maximum(predict(self.examples, lights), 1e-9)
        self.roots = np.sqrt(self.shades)  # compared as roots, so that highlights do not dominate

    def explained(self, pixels: Pixels) -> Iterator[np.ndarray]:
        """How much of a pixel's energy each example explains, in parts (pixels, M x normals)."""
        for start in range(0, len(pixels.level), _MATCHED_AT_ONCE):
            part = slice(start, start + _MATCHED_AT_ONCE)
            trust = pixels.trust[:, part].T
            scores = (trust * np.sqrt(pixels.values[:, part].T)) @ self.roots
            scores *= scores
            yield np.divide(scores, trust @ self.shades, out=scores)

    def match(self, pixels: Pixels) -> tuple[np.ndarray, np.ndarray]:
        """Each pixel's best example, as its state (8, P) and the number of its material."""
        best = np.concatenate([scores.argmax(1) for scores in self.explained(pixels)])
        states = self.examples.take(best, axis=1)
        # A pixel's level is the square of its mean root, so this makes the example's level 1 too.
        summed_roots = np.einsum("kp,kp->p", pixels.trust, self.roots.take(best, axis=1))
        states[:3] *= (pixels.trust.sum(0) / summed_roots) ** 2
        return states, best // len(_NORMALS)

    def fit(self, pixels: Pixels) -> PixelFit:
        states, kinds = self.match(pixels)
        return pixels.fit(states, self.materials[kinds], self.stray, _STEPS)
