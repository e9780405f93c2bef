"""Distances to linear subspaces and to convex cones of images (notebooks 01 and 05)."""

import numpy as np
from scipy.optimize import nnls

from ..core.filters import unit_rows


class Cone:
    """All non-negative sums of some images (K, ...). Distances are squared, for probes of length one."""

    def __init__(self, images: np.ndarray) -> None:
        rays = unit_rows(images).astype(float)
        energies, axes = np.linalg.eigh(rays @ rays.T)
        kept = energies > 1e-10 * energies[-1]  # dependent and black rays add nothing
        lengths, axes = np.sqrt(energies[kept]), axes[:, kept]
        self.basis = ((axes / lengths).T @ rays).astype(
            np.float32
        )  # orthonormal rows, weakest first
        self.rays = np.ascontiguousarray((axes * lengths).T)  # columns, in that basis

    def coordinates(self, probes: np.ndarray) -> np.ndarray:
        """Unit rows (N, pixels) in the basis."""
        return (probes @ self.basis.T).astype(float)

    def span_distance(self, images: np.ndarray) -> np.ndarray:
        """Distance to the linear span, where weights may be negative."""
        return _outside(self.coordinates(unit_rows(images)))

    def distance(self, images: np.ndarray) -> np.ndarray:
        coordinates = self.coordinates(unit_rows(images))
        return _outside(coordinates) + [self.gap(point) for point in coordinates]

    def project(self, images: np.ndarray) -> np.ndarray:
        """The cone's nearest point to each image."""
        points = self.coordinates(images.reshape(len(images), -1))
        return (np.array([self._nearest(point) for point in points]) @ self.basis).reshape(
            images.shape
        )

    def gap(self, point: np.ndarray) -> float:
        """Distance to the cone from a point of its span."""
        return float(np.sum((self._nearest(point) - point) ** 2))

    def _nearest(self, point: np.ndarray) -> np.ndarray:
        return self.rays @ nnls(self.rays, point, maxiter=30 * self.rays.shape[1])[0]


def _outside(coordinates: np.ndarray) -> np.ndarray:
    return np.maximum(1 - np.vecdot(coordinates, coordinates), 0)


def nearest_cone(cones: list[Cone], images: np.ndarray) -> np.ndarray:
    """Index of each image's nearest cone. A cone is no nearer than its span, so most are never solved."""
    probes = unit_rows(images)
    coordinates = [cone.coordinates(probes) for cone in cones]
    winners = np.zeros(len(probes), int)
    for probe, bounds in enumerate(np.transpose([_outside(points) for points in coordinates])):
        best = np.inf
        for index in np.argsort(bounds):
            if bounds[index] >= best:
                break
            if (distance := bounds[index] + cones[index].gap(coordinates[index][probe])) < best:
                best, winners[probe] = distance, index
    return winners
