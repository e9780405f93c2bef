"""Lighting an aligned face from the front, by regression on its local contrast (notebook 07).

A small network predicts each pixel of the frontally lit face from the photograph's contrast there
at several scales, the same at the mirror-image pixel, and the contrast that an average face has
under the same light. Detail in full shadow is therefore inferred, not recovered.
"""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import require_light, require_within, to_float, to_gray
from ..core.crop import FACE_SHAPE
from ..core.directions import FRONTAL, angle_between
from ..core.filters import blur
from ..core.warps import resize
from ..data.faces import Faces
from .frontal_regression import regress, split
from .illuminant import LightEstimator
from .learned import Coefficients, Learned

_DIRECTIONAL = (0.25, 0.6)  # directionalities between which a face comes to need correcting
_OBLIQUE = (10, 30)  # degrees from the camera between which a light comes to count as side light
_KEPT = 0.3  # share of a well-lit face that bypasses the network
_BORROWED = 0.3  # of added brightness takes the lit skin's colour, since a shadow's own is noisy


def compensate_aligned(image: ArrayLike, strength: float = 1) -> np.ndarray:
    """`Compensator.compensate`, with the shipped coefficients."""
    return Compensator().compensate(image, strength)


class Compensator(Learned):
    """The relighting network, and the light estimator that says how much of it a face needs."""

    file = "compensation.npz"

    def __init__(
        self, coefficients: Coefficients | None = None, light: LightEstimator | None = None
    ) -> None:
        super().__init__(coefficients)
        self.light = light or LightEstimator()

    def fit(self, faces: Faces, pixels_each: int = 1200, seed: int = 0) -> Self:
        """Learn from aligned faces with known lights, among them a frontal one for each person."""
        from ..training.compensation import learn_compensation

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
        """A grey face (192, 168) under frontal light, as bright as its well-lit parts were.

        A diffusely lit face is left alone. A frontally lit one changes slightly, so that all
        results compare fairly by correlation.
        """
        light, share = self.light.estimate(face)
        need = float(np.interp(share, _DIRECTIONAL, [0, 1]))
        oblique = float(np.interp(angle_between(light, FRONTAL), _OBLIQUE, [0, 1]))
        relit = regress(face, self.coefficients)
        relit += _KEPT * (1 - oblique) * (face / face.mean() - relit)
        relit = np.maximum(self._keep_identity(relit, oblique), 0)
        lit = blur(face / face.max(), 4) ** 2
        relit *= np.vdot(lit, face) / np.vdot(lit, relit)
        return face + need * (relit - face)

    def _keep_identity(self, relit: np.ndarray, oblique: float) -> np.ndarray:
        """Strengthen what is a side-lit face's own; set well-lit ones equally far from the average.

        Regression draws faces toward the average, and correlation favours whoever is nearest to it.
        """
        shared, own = split(relit, self.coefficients["average"])
        gain = self.coefficients["individuality"] * shared.std() / (own.std() + 1e-20)
        levelled = float(np.clip(gain, 0.6, 1.6)) * own
        strengthened = 0.75 * (own + blur(own, 1.5))
        return shared + levelled + oblique * (strengthened - levelled)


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
