"""The few photographs that best span all the others (notebook 11)."""

import numpy as np

from ..cones.residual import best_rays


def spanning_rays(rays: np.ndarray, n: int) -> list[int]:
    """Indices of the n unit rays (K, pixels) whose span leaves the least of all K unexplained."""
    if n >= len(rays):
        return list(range(len(rays)))
    energies, mixes = np.linalg.eigh(rays @ rays.T)
    energies = np.maximum(energies, 0)
    coordinates = mixes * np.sqrt(energies)
    return sorted(best_rays(coordinates[None], energies[None] / len(rays), n))
