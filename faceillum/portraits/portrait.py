"""One face of a photograph with its fitted head, from which pose, crop and light all follow.

    for portrait in fi.find_portraits(photo):
        print(portrait.box, portrait.pose, fi.angles(portrait.light))

The head is fitted once. Everything else is worked out when it is first asked for, and kept.
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import as_photo, require_light, to_gray
from ..core.crop import as_eyes
from ..core.warps import apply, warp
from ..shading.heads import head_model, see
from ..shading.surfaces import Surface
from .direction import main_light
from .frames import Frame
from .search import Sighting, largest, search
from .unwrapping import unwrap

_WINDOW_SIDE = 34  # centimetres: a square that holds a head with its hair and neck
_HEAD_CENTRE = np.array([0.0, -2.5, -5.0])
_SURFACE_SIZE = 256


class Box(NamedTuple):
    """A face's bounds, in the photograph's pixels."""

    left: float
    top: float
    right: float
    bottom: float


class Portrait:
    """A face in a photograph. `find_portraits` makes these."""

    def __init__(self, photo: np.ndarray, sighting: Sighting) -> None:
        self.photo = photo  # checked, and not copied
        self.landmarks = sighting.points[:, :2]
        self.box = Box(*self.landmarks.min(0).tolist(), *self.landmarks.max(0).tolist())
        self.placement, self.weights = sighting.fit.placement, sighting.fit.weights
        self.pose = sighting.fit.pose
        self.quality = sighting.quality  # of the fit: 1 is good, 0 a guess

    def __repr__(self) -> str:
        left, top, right, bottom = map(round, self.box)
        yaw, pitch, roll = map(round, self.pose)
        return f"Portrait(box=({left}, {top}, {right}, {bottom}), {yaw=}, {pitch=}, {roll=})"

    @cached_property
    def shape(self) -> np.ndarray:
        """The fitted mesh's vertices (V, 3), in centimetres in the head's own frame."""
        return head_model().vertices(self.weights)

    @cached_property
    def vertices(self) -> np.ndarray:
        """The same as (column, row, height) in the photograph's pixels."""
        return self.placement.to_pixels(self.shape)

    @cached_property
    def window(self) -> Frame:
        """The square of the photograph that `surface` covers."""
        x, y, _ = self.placement.to_pixels(_HEAD_CENTRE)
        return Frame(x, y, _WINDOW_SIDE * self.placement.scale)

    @cached_property
    def surface(self) -> Surface:
        """The fitted head as the camera sees it within `window`."""
        matrix, shape = self.window.matrix(_SURFACE_SIZE), (_SURFACE_SIZE, _SURFACE_SIZE)
        placement = self.placement._replace(
            scale=self.placement.scale * matrix[0, 0],
            origin=np.r_[apply(matrix, self.placement.origin[:2]), 0],
        )
        view = see(self.shape, placement, shape)
        return Surface(warp(self.photo, matrix, shape) * view.raster.mask, view.normals, view.height)

    @property
    def light(self) -> np.ndarray:
        """The unit vector toward the main light, in the camera's frame."""
        return self._main_light[0].copy()

    @property
    def directionality(self) -> float:
        """That light's share of the face's brightness: 0 is diffuse, 1 a single lamp."""
        return self._main_light[1]

    def align(self, color: bool = False) -> np.ndarray:
        """The face seen from the front, as Yale B's crop: (192, 168), or RGB with `color`."""
        face = self._unwrapped
        if color:
            return face.copy() if face.ndim == 3 else np.dstack([face] * 3)
        return to_gray(face).copy()

    @cached_property
    def _unwrapped(self) -> np.ndarray:
        return unwrap(self.photo, self.vertices, self.placement)

    @cached_property
    def _main_light(self) -> tuple[np.ndarray, float]:
        return main_light(self.align(), self.placement.rotation)


def find_portraits(photo: ArrayLike, eyes: ArrayLike | None = None) -> list[Portrait]:
    """Every face that the head model fits, largest first; empty when there is none.

    With `eyes`, ((x, y), (x, y)), it is only the face there.
    """
    if eyes is not None:
        return [largest_portrait(photo, eyes)]
    pixels = as_photo(photo)
    return [Portrait(pixels, one) for one in search(pixels) if one.problem is None]


def largest_portrait(photo: ArrayLike, eyes: ArrayLike | None = None) -> Portrait:
    """The largest face, or the one at `eyes`. Raises `NoFaceError` or `PoseRangeError`."""
    pixels = require_light(as_photo(photo))
    return Portrait(pixels, largest(pixels, None if eyes is None else as_eyes(eyes, pixels.shape)))
