"""A height field as a coloured triangle mesh."""

from typing import NamedTuple

import numpy as np

Layer = np.ndarray  # (H, W) or (H, W, 3)


class Mesh(NamedTuple):
    """Vertices are in pixels from the picture's middle: x right, y up, z to the camera."""

    vertices: np.ndarray  # (V, 3)
    triangles: np.ndarray  # (T, 3), anticlockwise as the camera sees them
    normals: np.ndarray  # (V, 3)
    colours: np.ndarray  # (V, 3) linear albedo in 0..1


def white_of(albedo: np.ndarray) -> float:
    """The albedo that is shown as white: 1, unless the lamps' stated strengths put it higher."""
    some = albedo.reshape(-1)[:: 1 + 3 * (albedo.size // 3_000_000)]
    return max(1.0, float(np.quantile(some[some > 0], 0.99))) if some.max() > 0 else 1.0


def to_mesh(
    height: Layer, normals: Layer, albedo: Layer, mask: Layer | None, most_vertices: int = 1_000_000
) -> Mesh:
    """A vertex for each pixel in the mask, or every second, third... if viewers would crawl."""
    mask = np.ones(height.shape, bool) if mask is None else mask
    step = max(1, int(np.ceil((mask.sum() / most_vertices) ** 0.5)))
    kept = mask[::step, ::step]
    numbers = np.where(kept, kept.cumsum().reshape(kept.shape) - 1, -1)
    upper = np.dstack([numbers[:-1, :-1], numbers[1:, :-1], numbers[:-1, 1:]])
    lower = np.dstack([numbers[:-1, 1:], numbers[1:, :-1], numbers[1:, 1:]])
    triangles = np.concatenate([upper, lower]).reshape(-1, 3)
    triangles = triangles[(triangles >= 0).all(1)]
    if not len(triangles):
        raise ValueError("the surface is too thin for a mesh: no three of its pixels touch")
    used, triangles = np.unique(triangles, return_inverse=True)

    rows, columns = step * np.argwhere(kept)[used].T
    middle = (np.array(mask.shape) - 1) / 2
    vertices = np.c_[columns - middle[1], middle[0] - rows, height[rows, columns]]
    colours = np.atleast_3d(albedo)[rows, columns] / np.full(3, white_of(albedo), np.float32)
    return Mesh(vertices, triangles.reshape(-1, 3), normals[rows, columns], colours.clip(0, 1))
