"""What is found in one photograph, whole or already cropped, and the table's row for each face."""

from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .. import api
from ..aligned.illuminant import DIFFUSE_BELOW, LightEstimator
from ..aligned.layout import require_our_layout
from ..core.arrays import as_photo, require_light
from ..core.directions import angles
from ..portraits.finding.search import search
from ..portraits.finding.verification import ADVICE, NoFaceError
from ..portraits.portrait import Box, Portrait
from ..shading.lighting import Lighting, as_lighting
from .halves import half_faces

if TYPE_CHECKING:
    from .matching import Matcher

Row = dict[str, Any]

# A row is read both on the screen and after the command, so it names the control of each.
_NO_FACE = "no face found; for a tight crop, tick “already cropped” (-p aligned true)"
_NO_CROP = (
    "this is not an aligned face, cropped from eyebrows to chin; "
    "untick “already cropped” (-p aligned false), and the face is found"
)
_HALF = "the picture's edge cuts this face in half, so it is left as it is"


class Crop:
    """An aligned face, with as much of a `Portrait`'s interface as it can have."""

    def __init__(self, photo: np.ndarray) -> None:
        self.photo = photo
        self.box = Box(0, 0, photo.shape[1], photo.shape[0])

    def align(self) -> np.ndarray:
        return api.aligned_face(self.photo, aligned=True)

    @cached_property
    def problem(self) -> str:
        """Why its light can be neither read nor changed, or "". It can still be recognised."""
        try:
            require_our_layout(self.photo)
        except ValueError:
            return _NO_CROP
        return ""

    @cached_property
    def _main_light(self) -> tuple[np.ndarray, float]:
        if self.problem:
            raise ValueError(self.problem)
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

    photo: np.ndarray
    box: Box
    problem: str


Face = Portrait | Crop | Refused


def problem_of(face: Face) -> str:
    return "" if isinstance(face, Portrait) else face.problem


def find_faces(pixels: np.ndarray, aligned: bool, largest_only: bool = False) -> list[Face]:
    """The faces of a photograph, largest first, and then any halves. There is at least one."""
    photo = require_light(as_photo(pixels))
    if aligned:
        return [Crop(photo)]
    found, faces = search(photo, largest_only), list[Face]()
    for seen in found:
        portrait, problem = Portrait(photo, seen), str(seen.problem).removesuffix(f"; {ADVICE}")
        faces.append(Refused(photo, portrait.box, problem) if seen.problem else portrait)
    if not largest_only:
        faces += [Refused(photo, box, _HALF) for box in half_faces(photo, found)]
    if not faces:
        raise NoFaceError(_NO_FACE)
    return faces


def largest_face(pixels: np.ndarray, aligned: bool) -> Portrait | Crop:
    face = find_faces(pixels, aligned, largest_only=True)[0]
    if isinstance(face, Refused):
        raise ValueError(face.problem)
    return face


def _rounded(value: float | np.ndarray, decimals: int) -> float:
    return round(float(value), decimals) + 0.0  # never "-0.0"


def pose_columns(face: Portrait) -> Row:
    return {name: _rounded(angle, 1) for name, angle in face.pose._asdict().items()}


def light_columns(face: Portrait | Crop) -> Row:
    azimuth, elevation = angles(face.light)
    return {
        "azimuth": _rounded(azimuth, 1),
        "elevation": _rounded(elevation, 1),
        "directionality": _rounded(face.directionality, 2),
        "diffuse": bool(face.directionality < DIFFUSE_BELOW),
    } | ({} if isinstance(face, Crop) else {"quality": _rounded(face.quality, 2)})


def face_row(file: str, number: int, face: Face, matcher: "Matcher | None") -> Row:
    """All that is measured on a face."""
    row: Row = {"file": file, "face": number, "changed": False, "error": problem_of(face)}
    row |= {side: round(place) for side, place in face.box._asdict().items()}
    if isinstance(face, Refused):
        return row
    if isinstance(face, Portrait):
        row |= pose_columns(face) | {"unevenness": _rounded(face.unevenness, 2)}
    row |= {} if row["error"] else light_columns(face)
    return row | (matcher.columns(face) if matcher else {})
