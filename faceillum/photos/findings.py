"""What is found in one photograph, whole or already cropped, and how its light is changed."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from .. import api
from ..aligned.illuminant import DIFFUSE_BELOW, LightEstimator
from ..aligned.layout import require_our_layout
from ..core.arrays import as_photo, require_light, to_float
from ..core.directions import angles, direction
from ..portraits.finding.search import NoFaceError, search
from ..portraits.portrait import Box, Portrait
from ..portraits.quality import light_quality
from ..portraits.relighting.compensating import compensate_faces
from ..portraits.relighting.edits import Relit, relight_faces
from ..shading.lighting import Lighting, as_lighting
from .batches import Row

Angles = tuple[float, float]  # a lamp's azimuth and elevation


class Crop:
    """An aligned face, with as much of a `Portrait`'s interface as it can have."""

    def __init__(self, photo: np.ndarray) -> None:
        self.photo = photo
        self.box = Box(0, 0, photo.shape[1], photo.shape[0])

    def align(self) -> np.ndarray:
        return api.aligned_face(self.photo, aligned=True)

    @cached_property
    def problem(self) -> ValueError | None:
        """Why its light can be neither read nor changed. It can still be recognised."""
        try:
            require_our_layout(self.photo)
        except ValueError as error:
            return error
        return None

    @cached_property
    def _main_light(self) -> tuple[np.ndarray, float]:
        if self.problem:
            raise self.problem
        return LightEstimator().estimate(self.align())

    @property
    def light(self) -> np.ndarray:
        return self._main_light[0]

    @property
    def directionality(self) -> float:
        return self._main_light[1]

    @property
    def lighting(self) -> Lighting:
        """The main light, with the fill that its directionality implies."""
        share = float(np.clip(self.directionality, 0.01, 1))
        return as_lighting(self.light, ambient=(1 - share) / share)


class Refused(NamedTuple):
    """A face that was seen but cannot be measured."""

    guess: Portrait  # good only for saying where the face is
    problem: ValueError

    @property
    def box(self) -> Box:
        return self.guess.box


Face = Portrait | Crop


def find_faces(
    pixels: np.ndarray, aligned: bool, largest_only: bool = False
) -> list[Face | Refused]:
    """The faces of a photograph, largest first. There is at least one."""
    photo = require_light(as_photo(pixels))
    if aligned:
        return [Crop(photo)]
    faces: list[Face | Refused] = []
    for seen in search(photo, largest_only):
        portrait = Portrait(photo, seen)
        faces.append(Refused(portrait, seen.problem) if seen.problem else portrait)
    if not faces:
        raise NoFaceError("no face found; set aligned only for a crop from eyebrows to chin")
    return faces


def largest_face(pixels: np.ndarray, aligned: bool) -> Face:
    face = find_faces(pixels, aligned, largest_only=True)[0]
    if isinstance(face, Refused):
        raise face.problem
    return face


def usable(faces: Sequence[Face | Refused]) -> list[Face]:
    found = [face for face in faces if not isinstance(face, Refused)]
    return [face for face in found if not (isinstance(face, Crop) and face.problem)]


def _rounded(value: float | np.ndarray, decimals: int) -> float:
    return round(float(value), decimals) + 0.0  # never "-0.0"


def pose_columns(face: Face) -> Row:
    if isinstance(face, Crop):
        return {}
    return {name: _rounded(angle, 1) for name, angle in face.pose._asdict().items()}


def light_columns(face: Face) -> Row:
    azimuth, elevation = angles(face.light)
    return {
        "azimuth": _rounded(azimuth, 1),
        "elevation": _rounded(elevation, 1),
        "directionality": _rounded(face.directionality, 2),
        "diffuse": bool(face.directionality < DIFFUSE_BELOW),
    } | ({} if isinstance(face, Crop) else {"quality": _rounded(face.quality, 2)})


def evenness_columns(face: Face) -> Row:
    if isinstance(face, Crop):
        return {}
    standard = light_quality(face.photo, face.landmarks)
    return {
        "unevenness": _rounded(face.unevenness, 2),
        "uniformity": _rounded(standard.uniformity, 0),
        "underexposed": _rounded(standard.underexposed, 3),
        "overexposed": _rounded(standard.overexposed, 3),
    }


@dataclass(frozen=True)
class Edit:
    """Relighting by a lamp or a whole `lighting`; with neither, correction to frontal light."""

    lamp: Angles | None = None
    strength: float = 1
    ambient: float = 0.15
    lighting: Lighting | None = None
    source: str = ""  # the name of the photograph or probe that `lighting` is from

    @classmethod
    def in_light_of(cls, face: Face, name: str, strength: float = 1) -> "Edit":
        """The edit that gives every face this one's light."""
        return cls(None, strength, lighting=face.lighting, source=name)

    @property
    def caption(self) -> str:
        if self.lighting is not None:
            return "in the chosen light"
        return "corrected" if self.lamp is None else "relit from {:g}°, {:g}°".format(*self.lamp)

    @property
    def label(self) -> str:
        """The same, for the name of a file or a folder."""
        if self.lighting is not None:
            return "like_" + re.sub(r"[^\w-]+", "_", Path(self.source).stem)[:60]
        return "corrected" if self.lamp is None else "az{:+g}_el{:+g}".format(*self.lamp)

    @property
    def _light(self) -> Lighting | np.ndarray | None:
        return self.lighting if self.lamp is None else direction(*self.lamp)

    def apply(self, faces: Sequence[Face], keep_type: bool = False) -> Relit:
        """The photograph of these faces with all of them changed; `keep_type` spares memory."""
        portraits = [face for face in faces if isinstance(face, Portrait)]
        if not portraits:
            return self._on_crop(faces[0].photo)
        if self._light is None:
            return compensate_faces(portraits, self.strength, keep_type)
        return relight_faces(
            portraits, self._light, self.ambient, self.strength, keep_type=keep_type
        )

    def _on_crop(self, crop: np.ndarray) -> Relit:
        if self._light is None:
            image = api.compensate(crop, aligned=True, strength=self.strength)
        else:
            image = api.relight(crop, self._light, True, self.ambient, self.strength)
        if np.array_equal(image, to_float(crop)):
            return Relit(image, [0], ["left alone: the light is diffuse" if self.strength else ""])
        return Relit(image, [self.strength], [""])


def change_columns(amount: float, note: str) -> Row:
    return {"changed": bool(amount > 0), "note": note or ("" if amount > 0 else "left alone")}
