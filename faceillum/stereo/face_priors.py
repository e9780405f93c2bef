"""Telling an aligned face from any other object, so that what is assumed of faces stays theirs."""

import functools
from collections.abc import Iterable

import cv2
import numpy as np

from ..core.directions import unit
from ..core.filters import blur
from ..core.warps import resize
from ..shading.heads import head

_SHAPE = (48, 42)
_FACE_LENGTHS = (42, 48, 54)  # rows that the mean face is stretched to
_FACE_LIKE = 0.34  # yaleB11-27 score 0.44 and more; balls, bumps and heaps 0.26 at most


def is_face(images: Iterable[np.ndarray], lights: np.ndarray) -> bool:
    """Whether grey images under known lights show an aligned face's features in their places."""
    small = np.array([resize(image, _SHAPE) for image in images])
    field = np.tensordot(small, np.linalg.pinv(lights), (0, 1))
    found = _detail(np.linalg.norm(field, axis=-1), unit(field + 1e-12))
    matches = [cv2.matchTemplate(found, face, cv2.TM_CCOEFF_NORMED) for face in _mean_faces()]
    return bool(max(match.max() for match in matches) > _FACE_LIKE)


@functools.cache
def _mean_faces() -> list[np.ndarray]:
    """The mean face's detail, trimmed so that it can slide a little."""
    faces = []
    for rows in _FACE_LENGTHS:
        face = head().resized((rows, _SHAPE[1]))
        faces.append(_detail(face.albedo, face.normals)[rows // 8 : rows * 7 // 8 - 2, 5:-5])
    return faces


def _detail(albedo: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """Slopes and markings about the size of an eye or a nostril, each at the same contrast."""
    markings = np.log(albedo + 0.1 * albedo.mean() + 1e-20)
    layers = np.dstack([normals[..., :2], markings]).astype(np.float32)
    detail = blur(layers, 0.7) - blur(layers, 2)
    return detail / (detail[4:-4, 4:-4].std((0, 1)) + 1e-3)
