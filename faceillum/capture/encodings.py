"""From a capture's stored values to light, and whether unmarked values are sRGB or linear.

Two tests must agree before the usual reading of a file is overruled. One needs no lights: the lit
values of a matte object span three dimensions only if they are linear. It is misled by gloss. The
other fits materials under known lights, and is misled by metals and by narrow rigs; or, on a face,
it fits lights to a head of one colour.
"""

from collections.abc import Callable

import numpy as np

from ..core.arrays import to_float, to_gray
from ..core.colour import to_linear, to_srgb
from ..stereo.lambertian import least_squares
from ..stereo.materials import learn
from ..stereo.palettes import FIXED, Palette, Pixels
from ..stereo.photographs import CLIPPED, Photographs, sample_of

_TOP = 65535
_CLEARLY_BETTER = 0.85  # the ratio of the materials' misfits
_BETTER_HEAD = {"linear": 0.975, "srgb": 0.95}  # the same for a head, which no face is just like
_STEEP = 0.4  # n.z: steeper parts of a face are the least like the head's
_GLOSS_BIAS = 0.97  # sRGB values fit three dimensions this much better as they are, through gloss
_WELL_LIT = 0.25  # of a pixel's brightest stored value
_ROUNDING, _OUTLIER = 0.004, 0.03  # errors in stored values
_ROUNDS = 12


def to_light(image: np.ndarray, encoding: str) -> np.ndarray:
    """Linear float32 values of checked ones in the encoding "linear" or "srgb"."""
    if encoding == "linear":
        return to_float(image, 1)
    if image.dtype == np.float32:
        return to_linear(image)
    levels = np.arange(np.iinfo(image.dtype).max + 1, dtype=image.dtype)
    return to_linear(levels[None])[0][image]


def developed(
    image: np.ndarray, encoding: str, room: np.ndarray | None, balance: np.ndarray
) -> np.ndarray:
    """Linear values under a white lamp alone. What was clipped stays white, to be recognised."""
    if encoding == "linear" and room is None and (balance == 1).all():
        return image
    values = to_light(image, encoding)
    clipped = values > CLIPPED
    values = values - (0 if room is None else room)
    values *= balance.astype(np.float32) if image.ndim == 3 else float(1 / np.mean(1 / balance))
    np.maximum(values, 0, out=values)
    if image.dtype == np.float32:
        return values
    values[clipped] = 1
    values *= _TOP
    return np.rint(values, out=values).astype(np.uint16)


def materials_favour(
    encoding: str,
    photos: Photographs,
    room: np.ndarray | None,
    mask: np.ndarray | None,
    lights: np.ndarray,
) -> bool:
    """Whether stored photographs under known lights clearly have this encoding."""
    sample = _Sample(photos, room, sample_of(photos.foreground() if mask is None else mask))
    return sample.favours(
        encoding, lambda one: sample.material_misfit(one, lights), _CLEARLY_BETTER
    )


def head_favours(
    encoding: str, faces: np.ndarray, room: np.ndarray | None, mask: np.ndarray, normals: np.ndarray
) -> bool:
    """The same for small grey images of a face under unknown lights, given a head's normals."""
    inside = mask & (normals[..., 2] > _STEEP)
    sample, guess = _Sample(Photographs(faces), room, np.flatnonzero(inside)), normals[inside]
    return sample.favours(
        encoding, lambda one: sample.head_misfit(one, guess), _BETTER_HEAD[encoding]
    )


class _Sample:
    """Some pixels' stored values, to be read in either encoding. Misfits are in stored values."""

    def __init__(self, photos: Photographs, room: np.ndarray | None, pixels: np.ndarray) -> None:
        self.stored = photos.at(pixels)
        self.clipped = photos.clipped(self.stored)
        self.room = None if room is None else room.reshape(-1, *room.shape[2:])[pixels][None]

    def favours(self, encoding: str, misfit: Callable[[str], float], ratio: float) -> bool:
        spans_linearly = self._span_misfit("linear") < _GLOSS_BIAS * self._span_misfit("srgb")
        if spans_linearly != (encoding == "linear"):
            return False
        return misfit(encoding) < ratio * misfit("srgb" if spans_linearly else "linear")

    def head_misfit(self, encoding: str, normals: np.ndarray) -> float:
        values, dark = self._light(encoding)
        shading = np.ones_like(values)
        for _ in range(_ROUNDS):
            shading = least_squares(values.T, (shading.T > 0) + 1e-4, normals) @ normals.T
        return float(_errors(values + dark, np.maximum(shading, 0) + dark, encoding).mean())

    def _light(self, encoding: str) -> tuple[np.ndarray, np.ndarray | float]:
        """The lamps' grey light (K, P), and the room's."""
        dark = 0.0 if self.room is None else to_gray(to_light(self.room, encoding), 1)
        return to_gray(to_light(self.stored, encoding), 1) - dark, dark

    def material_misfit(self, encoding: str, lights: np.ndarray) -> float:
        values, dark = self._light(encoding)
        palette, lamps, _ = learn(values, self.clipped, lights)
        pixels = Pixels.of(values, self.clipped, lamps)
        fit = Palette(palette.materials, palette.lights, FIXED).fit(pixels)
        predicted = fit.predictions * pixels.level * lamps.strengths[:, None]
        return _typical(_errors(values + dark, predicted + dark, encoding), _ROUNDING)

    def _span_misfit(self, encoding: str) -> float:
        values, dark = self._light(encoding)
        stored = to_gray(self.stored, 1)
        lit = ((stored > _WELL_LIT * stored.max(0)) & ~self.clipped) + 1e-4
        # Errors count as they would in the files, relative to each pixel's level.
        steepness = 1 / (stored.mean(0) + 0.05)
        if encoding == "srgb":
            steepness = steepness * 1.055 / 2.4 * np.maximum(values + dark, 0.003) ** (1 / 2.4 - 1)
        level = np.abs(values).mean(0) + 1e-3
        lights = np.linalg.svd(values / level, full_matrices=False)[0][:, :3].astype(float)
        weights = lit * steepness**2
        for _ in range(_ROUNDS):
            field = least_squares(values, weights, lights)
            lights = least_squares(values.T, weights.T, field)
            errors = np.abs(values - lights @ field.T) * steepness
            weights = lit * steepness**2 / (1 + (errors / _OUTLIER) ** 2)
        return _typical(errors[lit == lit.max()], _OUTLIER / 3)


def _errors(light: np.ndarray, predicted: np.ndarray, encoding: str) -> np.ndarray:
    return np.abs(to_srgb(light) - to_srgb(predicted) if encoding == "srgb" else light - predicted)


def _typical(errors: np.ndarray, floor: float) -> float:
    return float(np.exp(np.log(errors + floor).mean()))
