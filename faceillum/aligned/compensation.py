"""Lighting an aligned face from the front, and keeping it the same person (notebook 07).

A small network guesses the frontally lit face, but blurs it and draws everyone toward the average.
So the photograph's own detail is spliced in, wherever it has any: see `splicing.py`.
"""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import require_light, require_within, to_float, to_gray
from ..core.crop import FACE_SHAPE
from ..core.filters import blur
from ..core.warps import resize
from ..data.faces import Faces
from .frontal_regression import regress
from .illuminant import DIFFUSE_BELOW, LightEstimator
from .learned import Coefficients, Learned
from .splicing import noise_level, splice, trust

_DIRECTIONAL = (DIFFUSE_BELOW, 0.6)  # directionalities over which a face comes to need correcting
_DARKEST = 0.04  # of the guess's mean brightness: a logarithm needs some light
_BORROWED = 0.3  # of added brightness takes the lit skin's colour, since a shadow's own is noisy


def compensate_aligned(image: ArrayLike, strength: float = 1) -> np.ndarray:
    """`Compensator.compensate`, with the shipped coefficients."""
    return Compensator().compensate(image, strength)


class Compensator(Learned):
    """Evens out the light on aligned faces, for matching: `compensate(image, aligned=True)`.

    A frontally lit face loses some contrast too, so treat the gallery and the probes alike. A
    diffusely lit one is left alone.

    Parameters
    ----------
    coefficients : dict of arrays, optional
        Those of another `Compensator`. By default the shipped ones; `fit` and `load` give others.
    light : LightEstimator, optional
        Says how directional a face's light is, and so how much of the change it needs.

    References
    ----------
    E. H. Land and J. J. McCann, "Lightness and Retinex Theory", JOSA 61(1), 1971, and P. Pérez,
    M. Gangnet and A. Blake, "Poisson Image Editing", SIGGRAPH 2003, for editing an image's slopes.

    Examples
    --------
    >>> import faceillum as fi
    >>> from faceillum.shading import head
    >>> face = fi.render(head(1), fi.direction(60, 0))[0]
    >>> even = fi.Compensator().compensate(face)
    >>> [round(float(one[:, 84:].mean() / one[:, :84].mean()), 1) for one in (face, even)]
    [0.1, 1.0]
    """

    file = "compensation.npz"

    def __init__(
        self, coefficients: Coefficients | None = None, light: LightEstimator | None = None
    ) -> None:
        super().__init__(coefficients)
        self.light = light or LightEstimator()

    def fit(self, faces: Faces, pixels_each: int = 1200, seed: int = 0) -> Self:
        """Learn from aligned faces with known lights, among them a frontal one for each person."""
        from .training.compensation import learn_compensation

        self._coefficients = learn_compensation(faces, pixels_each, seed)
        return self

    def compensate(self, image: ArrayLike, strength: float = 1) -> np.ndarray:
        """An aligned face lit from the front: float32, in the input's size and colours.

        `strength`, from 0 to 1, is the share of the change that is made.
        """
        strength = require_within("strength", strength, 0, 1)
        photo = to_float(image)
        face = np.maximum(resize(require_light(to_gray(photo)), FACE_SHAPE), 0)
        changed = _carry_over(photo, face, self.relight(require_light(face)))
        return photo + strength * (changed - photo)

    def relight(self, face: np.ndarray) -> np.ndarray:
        """A grey face (192, 168) under frontal light, as bright as its well-lit parts were."""
        need = float(np.interp(self.light.estimate(face)[1], _DIRECTIONAL, [0, 1]))
        scaled = face / noise_level(face)
        signal, own = trust(scaled)
        calm = signal * face + (1 - signal) * blur(face, 2)  # the network takes grain for skin
        relit = splice(scaled, np.maximum(regress(calm, self.coefficients), _DARKEST), own)
        lit = blur(face / face.max(), 4) ** 2
        relit *= np.vdot(lit, face) / np.vdot(lit, relit)
        return face + need * (relit - face)


def _carry_over(photo: np.ndarray, face: np.ndarray, relit: np.ndarray) -> np.ndarray:
    """Make the change from `face` to `relit` in the photograph, at its size and in its colours.

    The change is split into a gain, which keeps the photograph's own detail, and a fill for
    shadows too deep to amplify.
    """
    white = max(1.0, float(photo.max()))
    skin = _skin_colour(photo, face)
    room = max(white / skin.max(), _highlight(face))
    relit = relit * min(1, room / _highlight(relit))
    before, after, noise = blur(face, 2.5), blur(relit, 2.5), 0.1 * relit.mean()
    gain = (before * after + noise**2) / (before**2 + noise**2)
    fill = relit - gain * face

    gray = to_gray(photo)
    brightness = np.clip(gray * resize(gain, gray.shape) + resize(fill, gray.shape), 0, white)
    if photo.ndim == 2:
        return brightness
    borrowed = _BORROWED * np.maximum(brightness - gray, 0)
    colours = photo + borrowed[..., None] * skin
    colours *= (brightness / np.maximum(gray + borrowed, 1e-20))[..., None]
    # Where a channel overflows, dim all of them: clipping one alone would shift the hue.
    return colours / np.maximum(colours.max(2, keepdims=True) / white, 1)


def _highlight(face: np.ndarray) -> float:
    return float(np.quantile(face[::4, ::4], 0.97)) + 1e-20


def _skin_colour(photo: np.ndarray, face: np.ndarray) -> np.ndarray:
    """The RGB of the face's lit parts, scaled to a grey level of one."""
    if photo.ndim == 2:
        return np.ones(3, np.float32)
    colour = np.tensordot((face / face.max()) ** 2, resize(photo, FACE_SHAPE))
    return colour / to_gray(colour[None, None] / colour.max()).item() / colour.max()
