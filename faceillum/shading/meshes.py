"""A surface as a triangle mesh, and that mesh seen from elsewhere."""

from typing import NamedTuple

import numpy as np

from .poses import Pose
from .raster import rasterise
from .surfaces import Surface


class Mesh(NamedTuple):
    """Vertices are in pixels from the picture's middle: x right, y up, z to the camera."""

    vertices: np.ndarray  # (V, 3)
    triangles: np.ndarray  # (T, 3), anticlockwise as the camera sees them
    normals: np.ndarray  # (V, 3)
    colours: np.ndarray  # (V, 3) linear albedo in 0..1


def colours_of(surface: Surface) -> tuple[np.ndarray, float]:
    """The albedo, in colour if there is one, and the value that stands for white.

    White is 1, unless the lamps' stated strengths have put the albedo above that.
    """
    albedo = surface.albedo if surface.color_albedo is None else surface.color_albedo
    some = albedo.reshape(-1)[:: 1 + 3 * (albedo.size // 3_000_000)]
    return albedo, max(1.0, float(np.quantile(some[some > 0], 0.99))) if some.max() > 0 else 1.0


def to_mesh(surface: Surface, most_vertices: int) -> Mesh:
    """A vertex for each pixel in the mask, or every second, third... if those are too many."""
    mask = np.ones(surface.height.shape, bool) if surface.mask is None else surface.mask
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
    vertices = np.c_[columns - middle[1], middle[0] - rows, surface.height[rows, columns]]
    albedo, white = colours_of(surface)
    colours = np.broadcast_to(albedo[rows, columns].reshape(len(used), -1) / white, vertices.shape)
    return Mesh(
        vertices, triangles.reshape(-1, 3), surface.normals[rows, columns], colours.clip(0, 1)
    )


def view(mesh: Mesh, pose: Pose, side: int) -> np.ndarray:
    """A linear RGB picture of the mesh, turned about its middle and lit from the camera."""
    centred = mesh.vertices - (mesh.vertices.min(0) + mesh.vertices.max(0)) / 2
    reach = max(np.hypot(centred[:, 0], centred[:, 2]).max(), 1.1 * centred[:, 1].max())
    scale = (side - 1) / 2 / reach
    points = scale * (centred @ pose.rotation.T) * [1, -1, 1] + [(side - 1) / 2, (side - 1) / 2, 0]
    facing = np.maximum(mesh.normals @ pose.rotation[2], 0)[:, None]
    raster = rasterise(points, mesh.triangles, (side, side))
    return raster.interpolate(mesh.colours * (0.1 + 0.9 * facing))
