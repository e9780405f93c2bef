"""Distances to linear subspaces and to convex cones of images (notebooks 01 and 05).

A probe's squared distance to a cone has two parts: its distance to the cone's span, and the gap
within the span. The second is a non-negative least-squares problem with a row for each ray, where
the plain way has a row for each pixel.
"""

import numpy as np
from scipy.optimize import nnls

from ..core.filters import unit_rows

_NEGLIGIBLE = 1e-10  # of the strongest axis's energy: what a dependent ray adds


class Cone:
    """All non-negative sums of K images. Distances are squared, for probes scaled to length one.

    `basis` holds orthonormal rows that span the images, and `rays` the images as columns in it.
    """

    def __init__(self, images: np.ndarray) -> None:
        rays = unit_rows(images).astype(float)
        rays = rays[rays.any(axis=1)]  # a black ray's rounding errors would act as a real one
        if not len(rays):
            raise ValueError("a cone needs at least one image that is not all black")
        energies, mixes = np.linalg.eigh(rays @ rays.T)
        kept = energies > _NEGLIGIBLE * energies[-1]
        lengths, mixes = np.sqrt(energies[kept]), mixes[:, kept]
        self.basis = ((mixes / lengths).T @ rays).astype(np.float32)
        self.rays = np.ascontiguousarray((mixes * lengths).T)

    def span_distance(self, images: np.ndarray) -> np.ndarray:
        """Each image's distance to the linear span, where weights may be negative."""
        return _off_span(self._coordinates(unit_rows(images)))

    def distance(self, images: np.ndarray) -> np.ndarray:
        """Each image's distance to the cone."""
        points = self._coordinates(unit_rows(images))
        return _off_span(points) + [self._gap(point) for point in points]

    def project(self, images: np.ndarray) -> np.ndarray:
        """The cone's nearest point to each image."""
        points = self._coordinates(images.reshape(len(images), -1))
        nearest = np.array([self._nearest(point) for point in points])
        return (nearest @ self.basis).reshape(images.shape)

    def _coordinates(self, rows: np.ndarray) -> np.ndarray:
        if rows.shape[1] != self.basis.shape[1]:
            raise ValueError(
                f"the cone's images have {self.basis.shape[1]} pixels, not {rows.shape[1]}"
            )
        return (rows @ self.basis.T).astype(float)

    def _nearest(self, point: np.ndarray) -> np.ndarray:
        weights, _ = nnls(self.rays, point, maxiter=30 * self.rays.shape[1])
        return self.rays @ weights

    def _gap(self, point: np.ndarray) -> float:
        return float(np.sum((self._nearest(point) - point) ** 2))


def basis_images(images: np.ndarray) -> np.ndarray:
    """Orthonormal images with the same span."""
    return Cone(images).basis.reshape(-1, *images.shape[1:])


def _off_span(points: np.ndarray) -> np.ndarray:
    return np.maximum(1 - np.vecdot(points, points), 0)


def nearest_cone(cones: list[Cone], images: np.ndarray) -> np.ndarray:
    """Index of each image's nearest cone. None is nearer than its span, so most go unsolved."""
    probes = unit_rows(images)
    points = [cone._coordinates(probes) for cone in cones]
    lower_bounds = np.transpose([_off_span(own) for own in points])
    winners = np.zeros(len(probes), int)
    for probe, bounds in enumerate(lower_bounds):
        best = np.inf
        for index in np.argsort(bounds):
            if bounds[index] >= best:
                break
            distance = bounds[index] + cones[index]._gap(points[index][probe])
            if distance < best:
                best, winners[probe] = distance, index
    return winners
