"""The paper's greedy search, Eq. 19, and its authors' earlier rule (notebook 04).

Adding a ray multiplies a volume by that ray's distance from the span of the others. So one step of
Gram-Schmidt for each chosen ray scores every candidate, and no determinant is needed.
"""

import numpy as np

from ..core.filters import unit_rows
from ..core.parallel import each
from ..shading.harmonics import harmonic_images
from ..shading.rendering import ray_products, render
from ..shading.surfaces import Surface
from .distances import basis_images
from .volumes import plane_distance

_INDEPENDENT = 1e-4  # the least squared distance from a span that float32 images can tell from 0


def greedy_search(faces: list[Surface], lights: np.ndarray, n: int, method: str) -> list[int]:
    """Indices of up to n lights, each the best to add by the criterion's mean logarithm."""
    in_harmonic_planes = each(lambda face: _in_harmonic_plane(face, lights), faces)
    planes = [
        _GrowingPlane(face, lights, inside) for face, inside in zip(faces, in_harmonic_planes)
    ]
    chosen: list[int] = []
    while len(chosen) < n:
        if chosen:
            each(lambda plane: plane.add(chosen[-1]), planes, local=True)
        scores = np.sum([plane.log_scores(method) for plane in planes], axis=0)
        if scores.max() == -np.inf:
            break
        chosen.append(int(scores.argmax()))
    return chosen


def _in_harmonic_plane(face: Surface, lights: np.ndarray) -> np.ndarray:
    """The lights' unit rays in an orthonormal basis of H, (K, 9)."""
    return ray_products(face, lights, basis_images(harmonic_images(face)))


class _GrowingPlane:
    """One face's subspace R, and what each candidate ray has outside it."""

    def __init__(self, face: Surface, lights: np.ndarray, in_harmonic_plane: np.ndarray) -> None:
        self.face, self.lights = face, lights
        projected = np.vecdot(in_harmonic_plane, in_harmonic_plane)
        self.off_harmonic_plane = np.maximum(1 - projected, _INDEPENDENT)
        self.along = np.empty((len(lights), 0))  # the rays in an orthonormal basis of R
        self.apart = np.where(projected > 0, 1.0, 0.0)  # their squared distances from R
        self.projections = in_harmonic_plane  # on H, less their parts along R's own projection
        self.shrinkage = 1.0  # R's projected volume over its volume

    def add(self, ray: int) -> None:
        image = render(self.face, self.lights[ray])
        products = ray_products(self.face, self.lights, unit_rows(image).reshape(image.shape))[:, 0]
        height = np.sqrt(self.apart[ray])
        along_new_axis = (products - self.along @ self.along[ray]) / height
        self.along = np.column_stack([self.along, along_new_axis])
        self.apart = self.apart - along_new_axis**2
        self.apart[ray] = 0

        projected_height = np.linalg.norm(self.projections[ray])
        axis = self.projections[ray] / max(projected_height, 1e-30)
        self.projections = self.projections - np.outer(self.projections @ axis, axis)
        self.shrinkage *= projected_height / height

    def log_scores(self, method: str) -> np.ndarray:
        """The criterion's logarithm for each candidate, up to a constant; -inf if it lies in R."""
        heights = np.sqrt(np.maximum(self.apart, _INDEPENDENT))
        if method == "volume":
            # Projecting never adds height, though rounding can.
            projected = np.minimum(np.linalg.norm(self.projections, axis=1), heights)
            scores = heights / plane_distance(heights, self.shrinkage * projected)
        else:
            scores = heights / np.sqrt(self.off_harmonic_plane)
        return np.where(self.apart > _INDEPENDENT, np.log(scores), -np.inf)
