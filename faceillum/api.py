"""The plain calls: short forms for the largest face of a photograph.

`eyes`, ((x, y), (x, y)), says where the face is. `aligned` says that the image is already a crop.
"""

import numpy as np
from numpy.typing import ArrayLike

from .aligned.compensation import compensate_aligned
from .aligned.illuminant import LightEstimator
from .aligned.layout import require_our_layout
from .aligned.relighting import Relighter
from .core.arrays import as_photo, require_light, require_within, to_float, to_gray
from .core.crop import FACE_SHAPE, as_eyes, eyes_to_crop
from .core.warps import resize, warp
from .portraits.portrait import Portrait, largest_portrait
from .shading.lighting import Light, as_lighting
from .shading.poses import Pose


def align(photo: ArrayLike, eyes: ArrayLike | None = None) -> np.ndarray:
    """The face seen from the front, as Yale B's grey crop, (192, 168).

    With `eyes` the photograph is only turned, scaled and cut, and no head is fitted.
    """
    if eyes is None:
        return largest_portrait(photo).align()
    pixels = as_photo(photo)
    matrix = eyes_to_crop(as_eyes(eyes, pixels.shape))
    return require_light(warp(pixels, matrix, FACE_SHAPE), "the face")


def aligned_face(image: ArrayLike, aligned: bool, eyes: ArrayLike | None = None) -> np.ndarray:
    """The crop of a whole photograph, or an aligned face brought to the crop's size."""
    return resize(require_light(to_gray(image)), FACE_SHAPE) if aligned else align(image, eyes)


def _our_crop(image: ArrayLike) -> np.ndarray:
    """An aligned face at the crop's size. Any other framing is refused."""
    face = aligned_face(image, aligned=True)
    require_our_layout(face)
    return face


def estimate_pose(photo: ArrayLike, eyes: ArrayLike | None = None) -> Pose:
    """The head's yaw, pitch and roll in degrees."""
    return largest_portrait(photo, eyes).pose


def estimate_yaw(photo: ArrayLike, eyes: ArrayLike | None = None) -> float:
    """The head's yaw in degrees, positive with the nose toward the image's left."""
    return estimate_pose(photo, eyes).yaw


def estimate_light(
    image: ArrayLike, aligned: bool = False, eyes: ArrayLike | None = None
) -> np.ndarray:
    """The unit vector toward the main light on the face. See also `directionality`."""
    if aligned:
        return LightEstimator().estimate(_our_crop(image))[0]
    return largest_portrait(image, eyes).light


def directionality(image: ArrayLike, aligned: bool = False, eyes: ArrayLike | None = None) -> float:
    """The share of the face's light that comes from one direction: 0 is diffuse, 1 one lamp."""
    if aligned:
        return LightEstimator().estimate(_our_crop(image))[1]
    return largest_portrait(image, eyes).directionality


def compensate(
    image: ArrayLike, aligned: bool = False, eyes: ArrayLike | None = None, strength: float = 1
) -> np.ndarray:
    """The photograph with its largest face in soft frontal light: float32, of the input's shape."""
    if aligned:
        _our_crop(image)
        return compensate_aligned(image, strength)
    return largest_portrait(image, eyes).compensate(strength)


def relight(
    image: ArrayLike,
    light: Light | Portrait,
    aligned: bool = False,
    ambient: float = 0.15,
    strength: float = 1,
    *,
    softness: float = 10,
    gloss: float = 1,
    eyes: ArrayLike | None = None,
) -> np.ndarray:
    """The photograph with its largest face in another light: float32, of the input's shape.

    `relight_faces` explains the arguments. An aligned face has an average face's gloss.
    """
    if not aligned:
        return largest_portrait(image, eyes).relight(light, ambient, strength, softness, gloss)
    if gloss != 1:
        raise ValueError("gloss applies to whole photographs, not to aligned faces")
    _our_crop(image)
    face, strength = require_light(to_float(image)), require_within("strength", strength, 0, 1)
    chosen = light.lighting if isinstance(light, Portrait) else light
    relit = Relighter().relight(face, [as_lighting(chosen, ambient, softness)])[0]
    return face + strength * (relit / max(relit.max(), 1) - face)
