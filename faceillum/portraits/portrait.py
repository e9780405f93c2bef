"""One face of a photograph with its fitted head, from which pose, crop and light all follow.

    for portrait in fi.find_portraits(photo):
        print(portrait.box, portrait.pose, fi.angles(portrait.light))

The head is fitted once. Everything else is worked out when it is first asked for, and kept.
"""

import copy
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import as_photo, require_light, require_within, to_float, to_gray
from ..core.crop import as_eyes
from ..core.warps import apply, resize
from ..shading.heads import head_model
from ..shading.lighting import LUMA, Light, Lighting, as_lighting
from ..shading.surfaces import Surface
from .direction import main_light
from .finding.frames import Frame
from .finding.landmarks import frame_around
from .finding.search import Detection, NoFaceError, largest, search
from .relighting.changes import Change, evened, relit, unevenness
from .relighting.light_fit import estimate_lighting
from .relighting.neighbours import neighbours, territory
from .relighting.retouching import retouch
from .relighting.shader import Shader
from .relighting.stage import SIZE, cut_out, set_stage, window_around
from .relighting.tones import WHITE, to_tones
from .unwrapping import unwrap


class Box(NamedTuple):
    """A face's bounds, in the photograph's pixels."""

    left: float
    top: float
    right: float
    bottom: float


class Portrait:
    """A face in a photograph. `find_portraits` makes these."""

    def __init__(self, photo: np.ndarray, detection: Detection) -> None:
        self.photo = photo  # checked, and not copied
        self.landmarks = detection.points[:, :2]
        self.box = Box(*self.landmarks.min(0).tolist(), *self.landmarks.max(0).tolist())
        self.placement, self.weights = detection.fit.placement, detection.fit.weights
        self.pose = detection.fit.pose
        self.quality = detection.quality  # of the fit: 1 is good, 0 a guess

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

    @property
    def window(self) -> Frame:
        """The square of the photograph that `surface` and `albedo` cover."""
        return window_around(self.placement)

    @cached_property
    def surface(self) -> Surface:
        """The fitted head as the camera sees it within `window`, with its linear grey albedo."""
        stage = self._shader.stage
        normals, mask = stage.surface.normals.copy(), stage.surface.height >= 0
        colours = self._shader.albedo * mask[..., None]
        return Surface(colours @ LUMA, normals, stage.surface.height * mask, mask, colours)

    @property
    def albedo(self) -> np.ndarray:
        """The person within `window` with the light taken out, as sRGB on white."""
        return to_tones(WHITE + self._shader.stage.matte[..., None] * (self._shader.albedo - WHITE))

    @property
    def lighting(self) -> Lighting:
        """All the light on the face, in colour: a point in the fitted head's cone."""
        return self._shader.estimate.lighting

    @property
    def light(self) -> np.ndarray:
        """The unit vector toward the main light, in the camera's frame."""
        return self._main_light[0].copy()

    @property
    def directionality(self) -> float:
        """That light's share of the face's brightness: 0 is diffuse, 1 a single lamp."""
        return self._main_light[1]

    @property
    def unevenness(self) -> float:
        """The spread of the shading over the face, in stops: 0 in soft frontal light."""
        return unevenness(self._shader)

    def align(self, color: bool = False) -> np.ndarray:
        """The face seen from the front, as Yale B's crop: (192, 168), or RGB with `color`."""
        face = self._unwrapped
        if color:
            return face.copy() if face.ndim == 3 else np.dstack([face] * 3)
        return to_gray(face).copy()

    def relight(
        self,
        light: "Light | Portrait",
        ambient: float = 0.15,
        strength: float = 1,
        softness: float = 10,
        gloss: float = 1,
    ) -> np.ndarray:
        """The whole photograph with this face in another light. See `relight_faces`."""
        return relight_faces([self], light, ambient, strength, softness, gloss).image

    def compensate(self, strength: float = 1) -> np.ndarray:
        """The whole photograph with this face in soft frontal light. See `compensate_faces`."""
        return compensate_faces([self], strength).image

    def closeup(self, size: int = 384) -> "Portrait":
        """The same fitted head in a square cut-out of `window`, which relights in a moment."""
        size = round(require_within("size", size, 16, 8192))
        matrix = self.window.matrix(size)
        return self._within(cut_out(self.photo, matrix, size), matrix)

    def _within(self, photo: np.ndarray, matrix: np.ndarray) -> "Portrait":
        """The same portrait in a picture to which `matrix` scales and shifts its photograph."""
        near, scale = copy.copy(self), matrix[0, 0]
        near.photo = photo
        near.landmarks = apply(matrix, self.landmarks)
        near.box = Box(*apply(matrix, np.reshape(self.box, (2, 2))).ravel().tolist())
        origin = np.r_[apply(matrix, self.placement.origin[:2]), scale * self.placement.origin[2]]
        near.placement = self.placement._replace(scale=scale * self.placement.scale, origin=origin)
        near.vertices, near._shader = near.placement.to_pixels(self.shape), self._shader
        near._face_frame = frame_around(near.landmarks)
        near._neighbours = neighbours(near.photo, near.window, near._face_frame)
        return near

    @cached_property
    def _face_frame(self) -> Frame:
        return frame_around(self.landmarks)

    @cached_property
    def _neighbours(self) -> list[Frame]:
        return neighbours(self.photo, self.window, self._face_frame)

    @cached_property
    def _shader(self) -> Shader:
        stage = set_stage(self.photo, self.shape, self.placement)
        return Shader(stage, estimate_lighting(stage, self.light))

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


def reduced(portraits: Sequence[Portrait], side: int) -> list[Portrait]:
    """The same fitted heads on one copy of their photograph, of at most this longer `side`."""
    if not portraits:
        return []
    photo = portraits[0].photo
    scale = min(side / max(photo.shape[:2]), 1)
    small = to_float(resize(photo, tuple(max(round(scale * n), 1) for n in photo.shape[:2])))
    matrix = np.c_[scale * np.eye(2), np.full(2, (scale - 1) / 2)]
    return [one._within(small, matrix) for one in portraits]


class Relit(NamedTuple):
    """A changed photograph, and what was done to each of its faces."""

    image: np.ndarray  # float32, of the photograph's shape
    amounts: list[float]  # the share of the full change that was made; 0 is left alone
    notes: list[str]  # why a face was changed less than was asked, or ""


def relight_faces(
    portraits: Sequence[Portrait],
    light: Light | Portrait,
    ambient: float = 0.15,
    strength: float = 1,
    softness: float = 10,
    gloss: float = 1,
) -> Relit:
    """One photograph with these of its faces in another light.

    `light` is a vector, a `Lamp`, a list of either, a probe, a `Lighting`, or a portrait whose
    light is copied. Lamps get a diffuse fill, `ambient`, and a radius in degrees, `softness`.
    `gloss` scales the skin's highlights.
    """
    chosen = light.lighting if isinstance(light, Portrait) else light
    lighting = as_lighting(chosen, ambient, softness)
    gloss = require_within("gloss", gloss, 0, 10)
    return _retouched(
        portraits, strength, lambda one: relit(one._shader, lighting, gloss, one.quality)
    )


def compensate_faces(portraits: Sequence[Portrait], strength: float = 1) -> Relit:
    """One photograph with these of its faces in soft frontal light. Evenly lit ones stay."""
    return _retouched(portraits, strength, lambda one: evened(one._shader, one.quality))


def _retouched(
    portraits: Sequence[Portrait], strength: float, plan: Callable[[Portrait], Change]
) -> Relit:
    strength = require_within("strength", strength, 0, 1)
    if not portraits:
        raise NoFaceError("there are no portraits to change")
    photo = portraits[0].photo
    if not all(one.photo is photo or np.array_equal(one.photo, photo) for one in portraits):
        raise ValueError("the portraits must come from one photograph")
    image = photo.copy() if photo.dtype == np.float32 else np.ascontiguousarray(to_float(photo))
    amounts, notes = [], []
    for one in portraits:
        change = plan(one)
        amounts.append(change.amount * strength)
        notes.append(change.note)
        if amounts[-1]:
            others = [other._face_frame for other in portraits if other is not one]
            share = amounts[-1] * territory(one.window, one._face_frame, others + one._neighbours)
            retouch(image, one.window.matrix(SIZE), one._shader.stage, change, share)
    return Relit(image, amounts, notes)
