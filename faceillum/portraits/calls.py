"""The plain calls: short forms for the largest face of a photograph."""

import numpy as np
from numpy.typing import ArrayLike

from ..aligned.compensation import Compensator
from ..aligned.illuminant import LightEstimator
from ..core.arrays import as_photo, require_light, to_gray
from ..core.crop import FACE_SHAPE
from ..core.warps import resize
from .alignment import Aligner
from .blending import carry_over


def align(photo: ArrayLike, eyes: ArrayLike | None = None) -> np.ndarray:
    """The largest face as Yale B's grey crop, (192, 168). `eyes` is ((x, y), (x, y)) when they are known."""
    return Aligner().align(photo, eyes)


def aligned_face(image: ArrayLike, aligned: bool, eyes: ArrayLike | None = None) -> np.ndarray:
    """The crop of a whole photograph, or an aligned face brought to the crop's size."""
    return resize(require_light(to_gray(image)), FACE_SHAPE) if aligned else align(image, eyes)


def estimate_light(
    image: ArrayLike, aligned: bool = False, eyes: ArrayLike | None = None
) -> np.ndarray:
    """The unit vector toward the main light on the largest face. See also `directionality`."""
    return LightEstimator().estimate(aligned_face(image, aligned, eyes))[0]


def directionality(image: ArrayLike, aligned: bool = False, eyes: ArrayLike | None = None) -> float:
    """The share of the face's light that comes from one direction: 0 is diffuse, 1 a single lamp."""
    return LightEstimator().estimate(aligned_face(image, aligned, eyes))[1]


def compensate(
    image: ArrayLike, aligned: bool = False, eyes: ArrayLike | None = None
) -> np.ndarray:
    """The photograph with its largest face lit from the front: float32, of the input's shape.

    Detail in full shadow is inferred from the other half of the face and an average face, not recovered.
    """
    photo = require_light(as_photo(image))
    matrix = None if aligned else Aligner().matrix(photo, eyes)
    return carry_over(photo, matrix, lambda face: Compensator().relight(face, aligned))
