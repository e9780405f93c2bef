"""Splicing a photograph's own detail into a guess at its frontal light (notebook 07).

In logarithms, light adds to the skin, and a shadow changes the slopes only along its edge. So the
result keeps the photograph's slopes, but for those on such an edge or in a shadow that holds only
noise. There it takes the guess's, helped in a large shadow by the mirror image's.

Faces here are (192, 168), in units of their own `noise_level`.
"""

import cv2
import numpy as np

from ..core.crop import FACE_SHAPE
from ..core.filters import blur, gradients

_LEAST_NOISE = 2e-4  # of the brightest pixel: a render has none of its own
_BLACK, _LIT = 2.5, 4  # between these brightnesses a place comes to show more than noise
_EYE, _BROW = np.ones((41, 1)), np.ones((15, 1))  # the heights of dark things that are no shadows
_SHADOW_EDGE = 0.18  # a slope of the light's logarithm, for each pixel, that is half trusted
_DARK = 0.025  # of the mean brightness joins the logarithm, so that a black nostril stays finite
_OWN = 0.7  # the photograph's greatest share in a slope, since it has the old light's relief too
_REACH = 12  # pixels: coarser shading comes from the guess
_MODELLING = 0.7  # of that shading is kept, since it is much the same for everyone
_CONTRAST = 0.7  # the result's power, which keeps what is left of the shadows faint

# What minus the Laplacian multiplies each term of a cosine transform by.
_CURVATURE = np.add.outer(*(2 - 2 * np.cos(np.pi * np.arange(n) / n) for n in FACE_SHAPE))


def noise_level(face: np.ndarray) -> float:
    """About the standard deviation of the grain in the darkest fifth of a face."""
    level = blur(face, 3)
    grain = np.abs(face - blur(face, 1))[level <= np.quantile(level[::4, ::4], 0.2)]
    return float(1.4 * grain.mean() + _LEAST_NOISE * face.max())


def trust(face: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Where a face holds signal, and where its slopes are also the skin's own: each in 0..1."""
    level = blur(face, 1.2)
    eyeless, browless = (cv2.morphologyEx(level, cv2.MORPH_CLOSE, bar) for bar in (_EYE, _BROW))
    # A black pupil is signal, but not the thin tip of a black shadow.
    brightness = np.maximum(level, cv2.erode(eyeless, np.ones((25, 25))))
    lit = np.clip((brightness - _BLACK) / (_LIT - _BLACK), 0, 1)
    signal = blur(cv2.erode(lit, np.ones((7, 7))), 1.5)  # less a rim, where the shadow begins
    edge = np.square(gradients(blur(np.log(browless + 1), 3)) / _SHADOW_EDGE).sum(0)
    return signal, signal / (1 + edge**2)


def splice(face: np.ndarray, guess: np.ndarray, own: np.ndarray) -> np.ndarray:
    """The guess, with the face's slopes as far as they are its `own`."""
    seen = np.log(cv2.bilateralFilter(face, 5, _BLACK, 1.5) + _BLACK + _DARK * face.mean())
    guessed = blur(np.log(guess), 1)
    # No face is quite symmetric, so a narrow gap is better left to the guess.
    mirrored = np.maximum(1 - 2 * blur(own, 8), 0) * (1 - own) * own[:, ::-1]
    shares = np.array([_OWN * own, _OWN * mirrored, 1 - _OWN * (own + mirrored)])
    images = np.array([seen, seen[:, ::-1], guessed])
    return np.exp(_CONTRAST * blend_slopes(images, shares, _MODELLING * guessed))


def blend_slopes(images: np.ndarray, shares: np.ndarray, coarse: np.ndarray) -> np.ndarray:
    """The image u with the least |slopes of u - the images' mixed slopes|² + |u - coarse|²/reach².

    That is a screened Poisson equation, which a cosine transform makes diagonal.
    """
    source = coarse / _REACH**2
    for axis in (-2, -1):
        slopes = (np.delete(shares, 0, axis) * np.diff(images, axis=axis)).sum(0)
        source -= np.diff(slopes, axis=axis, prepend=0, append=0)
    return cv2.idct(cv2.dct(source) / (_CURVATURE + _REACH**-2).astype(source.dtype))
