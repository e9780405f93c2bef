"""Whether a capture's values are sRGB or linear.

Two tests must agree before the usual reading of an unmarked file is overruled. One needs no lights:
the lit values of a matte object span three dimensions only if they are linear. It is misled by
gloss. The other fits materials under known lights, and is misled by metals and by narrow rigs; or,
on a face, it fits lights to a head of one colour.
"""

import numpy as np

from ..core.arrays import to_gray
from ..core.colour import to_srgb
from ..core.directions import coplanar
from ..portraits.finding.models import ModelsMissingError
from ..stereo.lambertian import factorise
from ..stereo.masks import foreground, sample_of
from ..stereo.materials import learn
from ..stereo.photographs import CLIPPED, Photographs
from .developing import Maybe, to_light
from .face_lights import face_values

ENCODINGS = ("linear", "srgb")
_FEWEST_TO_JUDGE = 6  # lights; fewer fit either encoding
_BETTER_MATERIALS, _BETTER_HEAD = 0.85, 0.985  # ratios of misfits; no face is just like the head
_GLOSS_BIAS = 0.97  # sRGB values fit three dimensions this much better as they are, through gloss
_WELL_LIT = 0.25  # of a pixel's brightest stored value
_ROUNDING, _OUTLIER = 0.004, 0.03  # errors in stored values

Claim = tuple[str, bool]  # a file's encoding, and whether it states that itself


def choose_encoding(
    claims: dict[str, Claim], images: list[np.ndarray], room: Maybe, mask: Maybe, lights: Maybe
) -> tuple[str, str]:
    """The encoding, and the reason for believing it."""
    examples = {encoding: name for name, (encoding, _) in claims.items()}
    if len(examples) > 1:
        raise ValueError(
            f"{examples['srgb']} seems to be sRGB and {examples['linear']} linear: "
            "save all alike, or give the encoding"
        )
    usual, other = ENCODINGS if "linear" in examples else ENCODINGS[::-1]
    if any(stated for _, stated in claims.values()):
        return usual, "as the files say"
    if len(images) >= _FEWEST_TO_JUDGE and _overruled((other, usual), images, room, mask, lights):
        return other, "which fits the photographs better"
    return usual, "as is usual for such files"


def _overruled(encodings: tuple, images: list, room: Maybe, mask: Maybe, lights: Maybe) -> bool:
    """Whether both tests favour the first of two encodings."""
    frames = [*images, room] if room is not None and room.any() else images
    if lights is None:
        try:
            stored, normals = face_values(frames)
        except (ValueError, ModelsMissingError):  # there is no face, or none can be sought
            return False
    else:
        stored, _ = Photographs(frames).at(sample_of(foreground(images) if mask is None else mask))
    new, old = (_Reading(one, stored, len(images)) for one in encodings)
    if new.span_misfit() >= old.span_misfit():
        return False
    if lights is None:
        return new.head_misfit(normals) < _BETTER_HEAD * old.head_misfit(normals)
    return not coplanar(lights) and new.misfit(lights) < _BETTER_MATERIALS * old.misfit(lights)


class _Reading:
    """Some pixels under `count` lamps, and then in any room's light, read in one encoding.

    Misfits are in stored values, so that those of the two encodings compare.
    """

    def __init__(self, encoding: str, stored: np.ndarray, count: int) -> None:
        light = to_gray(to_light(stored.astype(np.float32), encoding), 1)
        self.stored, self.curved = to_gray(stored[:count], 1), encoding == "srgb"
        self.clipped = np.atleast_3d(stored[:count]).max(2) > CLIPPED
        self.total, self.room = light[:count], light[count:].sum(0)

    def span_misfit(self) -> float:
        """That of the best three dimensions, relative to each pixel's level."""
        lit = (self.stored > _WELL_LIT * self.stored.max(0)) & ~self.clipped
        tolerance = _OUTLIER * (self.stored.mean(0) + 0.05)
        if self.curved:  # divided by the slope of sRGB's curve
            tolerance = tolerance * 2.4 / 1.055 * np.maximum(self.total, 0.003) ** (1 - 1 / 2.4)
        errors = factorise(self.total - self.room, lit + 1e-4, tolerance)[2][lit == lit.max()]
        return float(np.exp(np.log(errors + 1 / 3).mean())) * (_GLOSS_BIAS if self.curved else 1)

    def misfit(self, lights: np.ndarray) -> float:
        """That of the materials that fit best under these lights."""
        errors = self._errors(learn(self.total - self.room, self.clipped, lights).predictions)
        return float(np.exp(np.log(errors + _ROUNDING).mean()))

    def head_misfit(self, normals: np.ndarray) -> float:
        """That of the lights that fit best on these normals."""
        lights = np.linalg.lstsq(normals, (self.total - self.room).T)[0]
        return float(self._errors(np.maximum(normals @ lights, 0).T).mean())

    def _errors(self, predicted: np.ndarray) -> np.ndarray:
        fitted = predicted + self.room
        return abs(to_srgb(self.total) - to_srgb(fitted) if self.curved else self.total - fitted)
