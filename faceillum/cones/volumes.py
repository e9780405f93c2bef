"""Ho, Lee and Kriegman's objective Ob, Eqs. 15-18, from two small Gram matrices (notebook 03)."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ..core.compiled import compiled

MAX_PLANES = 20_000_000


def gram_matrices(images: np.ndarray, harmonics: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """V'V for the images as unit rays, and the same after projecting them on the harmonic plane H."""
    count = len(images)
    rows = np.concatenate([images, harmonics], dtype=float).reshape(count + len(harmonics), -1)
    products = rows @ rows.T
    lengths = np.sqrt(np.maximum(np.diag(products), 1e-60))
    products /= np.outer(lengths, lengths)
    across = products[:count, count:]
    return products[:count, :count].copy(), across @ np.linalg.pinv(
        products[count:, count:], 1e-10
    ) @ across.T


def plane_distance(volume: ArrayLike, projected: ArrayLike) -> np.ndarray:
    """Eq. 16, in radians."""
    return np.maximum(np.arctan2(volume, projected) - np.pi / 4, 0)


def objective(volume: ArrayLike, projected: ArrayLike) -> np.ndarray:
    """Eq. 17. Dependent rays score 0; a plane inside H, where d = 0, scores a large finite number."""
    return np.asarray(volume) / np.maximum(plane_distance(volume, projected), 1e-12)


@compiled()
def volumes(gram: np.ndarray, planes: np.ndarray) -> np.ndarray:
    """Eq. 15, sqrt(det(V'V)), for each row of ray indices. Rows that start alike share their Cholesky factor."""
    count, size = planes.shape
    factor, running, out = np.zeros((size, size)), np.ones(size + 1), np.empty(count)
    for plane in range(count):
        start = 0
        while plane and start < size and planes[plane, start] == planes[plane - 1, start]:
            start += 1
        for i in range(start, size):
            for j in range(i + 1):
                rest = gram[planes[plane, i], planes[plane, j]]
                for k in range(j):
                    rest -= factor[i, k] * factor[j, k]
                if j < i:
                    factor[i, j] = rest / factor[j, j] if factor[j, j] else 0.0
                else:
                    factor[i, i] = math.sqrt(rest) if rest > 1e-12 else 0.0
            running[i + 1] = running[i] * factor[i, i]
        out[plane] = running[size]
    return out


@compiled()
def _combinations(pool: int, size: int, count: int) -> np.ndarray:
    """`itertools.combinations(range(pool), size)` as an array, without its cost per tuple."""
    out = np.empty((count, size), np.int32)
    current = np.arange(size)
    for row in range(count):
        last = -1
        for i in range(size):
            out[row, i] = current[i]
            if current[i] < pool - size + i:
                last = i
        if last >= 0:
            current[last] += 1
            for i in range(last + 1, size):
                current[i] = current[i - 1] + 1
    return out


def count_planes(rays: int, size: int, fixed: int = 0) -> int:
    """How many planes an exhaustive search must score. Refuses a search that would not finish."""
    if not fixed <= size <= rays or size < 1:
        raise ValueError(f"cannot choose {size} of {rays} rays with {fixed} of them fixed")
    if (count := math.comb(rays - fixed, size - fixed)) > MAX_PLANES:
        raise ValueError(
            f"choosing {size} of {rays} rays means {count:,} planes, over the limit of {MAX_PLANES:,}; "
            "use the greedy search, choose_lights(method='volume')"
        )
    return count


def exhaustive_search(
    images: np.ndarray, harmonics: np.ndarray, size: int = 5, fixed: Sequence[int] = (0,)
) -> tuple[np.ndarray, np.ndarray]:
    """Eq. 18: every plane of `size` images that holds the `fixed` ones, (P, size), and its Ob, (P,)."""
    if len(set(fixed) & set(range(len(images)))) != len(fixed):
        raise ValueError(f"the fixed rays must be distinct indices below {len(images)}")
    count = count_planes(len(images), size, len(fixed))
    free = np.setdiff1d(np.arange(len(images)), fixed).astype(np.int32)
    planes = np.empty((count, size), np.int32)
    planes[:, : len(fixed)] = fixed
    planes[:, len(fixed) :] = free[_combinations(len(free), size - len(fixed), count)]
    gram, projected = gram_matrices(images, harmonics)
    return planes, objective(volumes(gram, planes), volumes(projected, planes))
