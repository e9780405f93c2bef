"""Ho, Lee and Kriegman's objective Ob, Eqs. 15-18 (notebook 03).

With unit rays as the columns of V, Eq. 15 is sqrt(det(V'V)). So every plane among K rays is scored
from two K x K matrices of inner products, and the images are read only once.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from ..core.compiled import compiled

MAX_PLANES = 20_000_000  # about a gigabyte of indices and scores
_DEPENDENT = 1e-12  # a ray whose squared distance from a span is less than this lies in it
_LEAST_DISTANCE = 1e-12  # keeps Ob finite for a plane inside H


def gram_matrices(images: np.ndarray, harmonics: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """V'V for K images as unit rays, (K, K), and the same for their projections on H."""
    count = len(images)
    rows = np.concatenate([images, harmonics], dtype=float).reshape(count + len(harmonics), -1)
    products = rows @ rows.T
    lengths = np.sqrt(np.maximum(np.diag(products), 1e-60))  # a black image stays zero
    products /= np.outer(lengths, lengths)
    with_harmonics = products[:count, count:]
    among_harmonics = products[count:, count:]
    projected = with_harmonics @ np.linalg.pinv(among_harmonics, 1e-10) @ with_harmonics.T
    return products[:count, :count].copy(), projected


def plane_distance(volume: ArrayLike, projected: ArrayLike) -> np.ndarray:
    """Eq. 16, in radians, from a plane's volume and the volume of its projection on H."""
    return np.maximum(np.arctan2(volume, projected) - np.pi / 4, _LEAST_DISTANCE)


def objective(volume: ArrayLike, projected: ArrayLike) -> np.ndarray:
    """Eq. 17. Dependent rays score 0, and a plane inside H a large finite number."""
    return np.asarray(volume) / plane_distance(volume, projected)


@compiled()
def volumes(gram: np.ndarray, planes: np.ndarray) -> np.ndarray:
    """Eq. 15 for each row of ray indices: the product of a Cholesky factor's diagonal.

    A plane that starts with the same rays as the one before it keeps those rows of the factor.
    """
    count, size = planes.shape
    factor = np.zeros((size, size))
    so_far = np.ones(size + 1)  # the volume of the first i rays
    out = np.empty(count)
    for plane in range(count):
        shared = 0
        while plane and shared < size and planes[plane, shared] == planes[plane - 1, shared]:
            shared += 1
        for i in range(shared, size):
            for j in range(i + 1):
                rest = gram[planes[plane, i], planes[plane, j]]
                for k in range(j):
                    rest -= factor[i, k] * factor[j, k]
                if j < i:
                    factor[i, j] = rest / factor[j, j] if factor[j, j] else 0.0
                else:
                    factor[i, i] = math.sqrt(rest) if rest > _DEPENDENT else 0.0
            so_far[i + 1] = so_far[i] * factor[i, i]
        out[plane] = so_far[size]
    return out


def count_planes(rays: int, size: int, fixed: int = 0) -> int:
    """How many planes an exhaustive search must score. Refuses a search that is too large."""
    if not isinstance(size, int | np.integer) or not max(fixed, 1) <= size <= rays:
        raise ValueError(f"cannot choose {size!r} of {rays} rays with {fixed} of them fixed")
    count = math.comb(rays - fixed, size - fixed)
    if count > MAX_PLANES:
        raise ValueError(
            f"choosing {size} of {rays} rays means {count:,} planes, over the limit of "
            f"{MAX_PLANES:,}; use the greedy search, choose_lights(method='volume')"
        )
    return count


def exhaustive_search(
    images: np.ndarray, harmonics: np.ndarray, size: int = 5, fixed: Sequence[int] = (0,)
) -> tuple[np.ndarray, np.ndarray]:
    """Eq. 18: all planes of `size` images that hold the `fixed` ones (P, size), and Ob (P,)."""
    free = [ray for ray in range(len(images)) if ray not in fixed]
    if len(free) + len(fixed) != len(images):
        raise ValueError(f"the fixed rays must be distinct indices below {len(images)}")
    count = count_planes(len(images), size, len(fixed))
    planes = np.empty((count, size), np.int32)
    planes[:, : len(fixed)] = fixed
    _list_subsets(np.array(free, np.int32), planes, len(fixed))
    gram, projected = gram_matrices(images, harmonics)
    return planes, objective(volumes(gram, planes), volumes(projected, planes))


@compiled()
def _list_subsets(rays: np.ndarray, planes: np.ndarray, start: int) -> None:
    """Fill the columns from `start` on with each subset of the rays, in lexical order.

    `itertools.combinations` would take as long as scoring the planes does.
    """
    size = planes.shape[1] - start
    chosen = np.arange(size)
    for plane in range(len(planes)):
        movable = -1  # the last place that can take a later ray
        for place in range(size):
            planes[plane, start + place] = rays[chosen[place]]
            if chosen[place] < len(rays) - size + place:
                movable = place
        if movable >= 0:
            chosen[movable] += 1
            for place in range(movable + 1, size):
                chosen[place] = chosen[place - 1] + 1
