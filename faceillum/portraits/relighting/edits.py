"""The three stages as users call them, and the edits that are made of them."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, Protocol
from weakref import WeakKeyDictionary

import numpy as np
from numpy.typing import ArrayLike

from ...core.arrays import as_photo, require_within, to_float
from ...shading.lighting import Light, Lighting, as_lighting
from ..finding.frames import Frame
from ..finding.verification import NoFaceError
from ..transparency import with_alpha
from .body import head_outline, person_outline
from .compositing import Strip, paint, strips
from .decomposition import Decomposition
from .exposure import exposed
from .neighbours import shared
from .shading import shading_of

GOOD_FIT = 0.6  # a lower quality changes the face less
POOR_FIT = "the head fits poorly, or too little of the face shows"
_SMALL = 3 * 2**20  # values: a megapixel in colour

_kept: WeakKeyDictionary[Any, tuple[tuple, Any]] = WeakKeyDictionary()


class Face(Protocol):
    """What an edit needs of a `Portrait`."""

    photo: np.ndarray
    transparent: Any

    @property
    def quality(self) -> float: ...
    @property
    def parts(self) -> Decomposition: ...
    @property
    def face_frame(self) -> Frame: ...
    @property
    def neighbours(self) -> list[Frame]: ...


class Relit(NamedTuple):
    """A changed photograph, and what was done to each of its faces."""

    image: np.ndarray  # of the photograph's shape
    amounts: list[float]  # the share of the full change that was made; 0 is left alone
    notes: list[str]  # why a face was changed less than was asked, or ""


def decompose(portrait: Face) -> Decomposition:
    """The first stage: a portrait's light, its shading, and the face without them."""
    return portrait.parts


def shade(
    parts: Decomposition,
    light: Light | Face,
    ambient: float = 0.15,
    softness: float = 10,
    gloss: float = 1,
) -> np.ndarray:
    """The second stage: the head's shading over `parts.frame` in another light, as linear RGB.

    The arguments are `faceillum.relight`'s.
    """
    lighting, gloss = lighting_of(light, ambient, softness), require_within("gloss", gloss, 0, 10)
    return shading_of(parts.figure, exposed(parts, lighting), gloss)


def composite(
    photo: ArrayLike, parts: Decomposition, shading: ArrayLike, strength: float = 1
) -> np.ndarray:
    """The third stage: the photograph with a square RGB `shading` in place of its own."""
    shading = np.asarray(shading, np.float32)
    if (
        shading.shape != (*shading.shape[:1] * 2, 3)
        or not 0 <= shading.min() <= shading.max() < np.inf
    ):
        raise ValueError("a shading is a square RGB image with no negative value, as from shade()")
    pixels, strength = as_photo(photo), require_within("strength", strength, 0, 1)
    image = _copy(pixels, keep_type=False)
    paint(image, parts, shading, strength, strips(person_outline(pixels, parts)))
    return with_alpha(image, photo)


def lighting_of(light: Light | Face, ambient: float, softness: float) -> Lighting:
    """A portrait lends its own."""
    chosen: Any = getattr(light, "lighting", light)
    return as_lighting(chosen, ambient, softness)


def relight_faces(
    portraits: Sequence[Face],
    light: Light | Face,
    ambient: float = 0.15,
    strength: float = 1,
    softness: float = 10,
    gloss: float = 1,
    keep_type: bool = False,
) -> Relit:
    """One photograph with these of its faces in another light; see `faceillum.relight`.

    A light that was asked for is always shown, at half strength on the poorest fit. The image is
    float32, or with `keep_type` of the photograph's own type and without its alpha.
    """
    lighting, gloss = lighting_of(light, ambient, softness), require_within("gloss", gloss, 0, 10)

    def plan(face: Face) -> tuple[np.ndarray, float, str]:
        own = face.parts.lighting
        if gloss == 1 and all(map(np.array_equal, vars(own).values(), vars(lighting).values())):
            return face.parts.shading, 0, "it is already in this light"
        amount = float(np.interp(face.quality, [0, GOOD_FIT], [0.5, 1]))
        return shade(face.parts, lighting, gloss=gloss), amount, POOR_FIT

    return edited(portraits, plan, strength, keep_type, whole=True)


def edited(
    faces: Sequence[Face],
    plan: Callable[[Face], tuple[np.ndarray, float, str]],
    strength: float,
    keep_type: bool,
    whole: bool = False,
) -> Relit:
    """`plan` gives a face's new shading, how much of it to use, and why that may be under 1.

    The change is made on the `whole` person, or else fades out below the neck.
    """
    strength = require_within("strength", strength, 0, 1)
    if not faces:
        raise NoFaceError("there are no portraits to change")
    photo = faces[0].photo
    if not all(one.photo is photo or np.array_equal(one.photo, photo) for one in faces):
        raise ValueError("the portraits must come from one photograph")
    image, amounts, notes = _copy(photo, keep_type), [], []
    for face in faces:
        shading, amount, reason = plan(face)
        amount = round(amount, 2)
        amounts.append(amount * strength)
        done = "changed less" if amounts[-1] else "left alone"
        notes.append("" if amount == 1 else f"{done}: {reason}")
        if amounts[-1]:
            others = [other.face_frame for other in faces if other is not face] + face.neighbours
            paint(image, face.parts, shading, amounts[-1], _strips_of(face, others, whole))
    return Relit(image if keep_type else with_alpha(image, faces[0].transparent), amounts, notes)


def _strips_of(face: Face, others: list[Frame], whole: bool) -> Iterable[Strip]:
    """The outline is kept for the next light, and on a small photograph its strips too."""
    asked, kept = _kept.get(face, ((), []))
    if asked != (others, whole):
        outline = (person_outline if whole else head_outline)(face.photo, face.parts)
        outline = shared(outline, face.face_frame, others)
        kept = list(strips(outline)) if face.photo.size <= _SMALL else outline
        _kept[face] = (others, whole), kept
    return kept if isinstance(kept, list) else strips(kept)


def _copy(photo: np.ndarray, keep_type: bool) -> np.ndarray:
    if keep_type or photo.dtype == np.float32:
        return photo.copy()
    return np.ascontiguousarray(to_float(photo))
