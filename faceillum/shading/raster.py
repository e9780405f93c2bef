"""Triangle meshes seen by a distant camera.

Points are (column, row, height) in pixels, with the height toward the camera. Normals are in the
package's frame, where y points up.
"""

from typing import NamedTuple

import numpy as np

from ..core.compiled import compiled


class Raster(NamedTuple):
    """What each pixel sees of a mesh."""

    triangles: np.ndarray  # (T, 3) vertex numbers
    seen: np.ndarray  # (H, W) the nearest triangle's number, or -1
    weights: np.ndarray  # (H, W, 3) barycentric coordinates in that triangle
    height: np.ndarray  # (H, W), -inf where nothing is seen

    @property
    def mask(self) -> np.ndarray:
        return self.seen >= 0

    def interpolate(self, values: np.ndarray) -> np.ndarray:
        """An image (H, W, ...) of values given at the vertices (V, ...); zero off the mesh."""
        columns = np.ascontiguousarray(values.reshape(len(values), -1), np.float32)
        image = _interpolate(self.triangles, self.seen, self.weights, columns)
        return image.reshape(*self.seen.shape, *values.shape[1:])


def rasterise(points: np.ndarray, triangles: np.ndarray, shape: tuple[int, ...]) -> Raster:
    """The nearest triangle at each pixel's centre."""
    seen = np.full(shape[:2], -1, np.int32)
    weights = np.zeros((*shape[:2], 3), np.float32)
    height = np.full(shape[:2], -np.inf, np.float32)
    triangles = np.ascontiguousarray(triangles, np.int32)
    _draw(np.ascontiguousarray(points, np.float32), triangles, seen, weights, height)
    return Raster(triangles, seen, weights, height)


def vertex_normals(points: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    """Unit normals (V, 3) of points in pixels: the area-weighted means of the triangles'."""
    upright = np.ascontiguousarray(points * np.array([1, -1, 1], np.float32), np.float32)
    sums = _summed_normals(upright, np.ascontiguousarray(triangles, np.int32))
    return sums / np.sqrt(np.einsum("ij,ij->i", sums, sums) + 1e-30)[:, None]


@compiled()
def _draw(
    points: np.ndarray,
    triangles: np.ndarray,
    seen: np.ndarray,
    weights: np.ndarray,
    height: np.ndarray,
) -> None:
    rows, columns = seen.shape
    on_edge = -1e-5  # so that rounding leaves no crack between neighbours
    for number in range(len(triangles)):
        a, b, c = triangles[number, 0], triangles[number, 1], triangles[number, 2]
        ax, ay, bx, by = points[a, 0], points[a, 1], points[b, 0], points[b, 1]
        cx, cy = points[c, 0], points[c, 1]
        area = (bx - ax) * (cy - ay) - (cx - ax) * (by - ay)
        if area == 0:
            continue
        left, right = max(int(np.ceil(min(ax, bx, cx))), 0), min(int(max(ax, bx, cx)), columns - 1)
        top, bottom = max(int(np.ceil(min(ay, by, cy))), 0), min(int(max(ay, by, cy)), rows - 1)
        for y in range(top, bottom + 1):
            for x in range(left, right + 1):
                of_b = ((x - ax) * (cy - ay) - (cx - ax) * (y - ay)) / area
                of_c = ((bx - ax) * (y - ay) - (x - ax) * (by - ay)) / area
                of_a = 1 - of_b - of_c
                if min(of_a, of_b, of_c) < on_edge:
                    continue
                z = of_a * points[a, 2] + of_b * points[b, 2] + of_c * points[c, 2]
                if z > height[y, x]:
                    height[y, x], seen[y, x] = z, number
                    weights[y, x, 0], weights[y, x, 1], weights[y, x, 2] = of_a, of_b, of_c


@compiled(fastmath=True)
def _interpolate(
    triangles: np.ndarray, seen: np.ndarray, weights: np.ndarray, values: np.ndarray
) -> np.ndarray:
    image = np.zeros((*seen.shape, values.shape[1]), np.float32)
    for y in range(seen.shape[0]):
        for x in range(seen.shape[1]):
            if seen[y, x] < 0:
                continue
            for corner in range(3):
                vertex, weight = triangles[seen[y, x], corner], weights[y, x, corner]
                for channel in range(values.shape[1]):
                    image[y, x, channel] += weight * values[vertex, channel]
    return image


@compiled(fastmath=True)
def _summed_normals(points: np.ndarray, triangles: np.ndarray) -> np.ndarray:
    sums = np.zeros_like(points)
    for number in range(len(triangles)):
        a, b, c = triangles[number, 0], triangles[number, 1], triangles[number, 2]
        for axis in range(3):
            i, j = (axis + 1) % 3, (axis + 2) % 3
            cross = (points[b, i] - points[a, i]) * (points[c, j] - points[a, j])
            cross -= (points[b, j] - points[a, j]) * (points[c, i] - points[a, i])
            sums[a, axis] += cross
            sums[b, axis] += cross
            sums[c, axis] += cross
    return sums
