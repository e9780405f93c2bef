"""Fitted heads drawn over their photograph."""

from collections.abc import Iterable

import numpy as np

from ..core.arrays import to_float
from ..core.directions import direction
from ..core.warps import resize
from ..portraits.portrait import Portrait
from ..shading.heads import Part, head_model
from ..shading.raster import rasterise, vertex_normals

_PLASTER = np.array([0.72, 0.86, 1.0], np.float32)  # bluish, unlike any skin
_LAMP = direction(20, 25)


def with_heads(
    photo: np.ndarray, portraits: Iterable[Portrait], opacity: float = 0.8, side: int = 640
) -> np.ndarray:
    """The photograph, resized to this longer `side`, with each fitted face over it in plaster."""
    scale = side / max(photo.shape[:2])
    shape = tuple(max(round(scale * length), 1) for length in photo.shape[:2])
    picture = np.atleast_3d(to_float(resize(photo, shape))) * np.ones(3, np.float32)
    for portrait in reversed(list(portraits)):  # the largest is nearest, and drawn last
        draw_face(picture, (portrait.vertices + 0.5) * scale - 0.5, opacity)
    return picture


def draw_face(picture: np.ndarray, points: np.ndarray, opacity: float = 0.8) -> None:
    """Paint a face in plaster on an RGB picture, from its head's vertices (column, row, height)."""
    model = head_model()
    of_face = (model.parts[model.triangles] != Part.HEAD).all(axis=1)
    raster = rasterise(points, model.triangles, picture.shape[:2])
    shading = raster.interpolate(vertex_normals(points, model.triangles) @ _LAMP)
    face = raster.mask & of_face[raster.seen]
    plaster = (0.15 + 0.85 * np.maximum(shading[face], 0))[:, None] * _PLASTER
    picture[face] += opacity * (plaster - picture[face])
