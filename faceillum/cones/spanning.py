"""The few photographs that best span all the others (notebook 11)."""

import numpy as np

from .residual import _STARTS, _descend, _Span


def spanning_rays(rays: np.ndarray, n: int) -> list[int]:
    """Indices of the n unit rays (K, pixels) whose span leaves the least of all K unexplained."""
    if n >= len(rays):
        return list(range(len(rays)))
    energies, mixes = np.linalg.eigh(rays @ rays.T)
    energies = np.maximum(energies, 0)
    empty = _Span.empty((mixes * np.sqrt(energies))[None], energies[None] / len(rays))
    starts = np.unique(np.linspace(0, len(rays) - 1, _STARTS).astype(int))
    spans = (_descend(empty.toggled(start), n) for start in starts)
    return sorted(min(spans, key=lambda span: span.missed).chosen)
