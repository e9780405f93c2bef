"""From normals to a height field (notebook 01).

Each pair of neighbouring pixels asks for a difference in height, and the heights that come
nearest to all these solve Poisson's equation. Over a whole frame one cosine transform does that.
Inside a mask it takes conjugate gradients, which a multigrid cycle keeps to about twenty steps.
"""

import numpy as np
from scipy import fft, ndimage
from scipy.sparse.linalg import LinearOperator, cg

from ..core.compiled import compiled
from .photographs import bounds

_LEAST_FACING = 0.03  # n.z: the slope of a normal that grazes more than this is noise
_TOLERANCE, _MOST_STEPS = 1e-5, 60
_OVERCORRECTION = 1.8  # blocks of one height are too stiff, by a factor of nearly two


def integrate(normals: np.ndarray, mask: np.ndarray | None = None) -> np.ndarray:
    """The heights, from 0 up, that best fit the normals inside the mask; 0 outside it.

    The error is measured along the normal, so a steep slope, which is uncertain and may hide a
    step, counts for little. Parts that do not touch each start at 0.
    """
    inside = np.ones(normals.shape[:2], bool) if mask is None else mask
    box = bounds(inside)
    height = np.zeros(inside.shape, np.float32)
    height[box] = _solve(*_equations(normals[box], inside[box]))
    parts, count = ndimage.label(inside)
    lowest = np.full(count + 1, np.inf, np.float32)
    np.minimum.at(lowest, parts.ravel(), height.ravel())
    height -= lowest[parts]
    height[~inside] = 0
    return height


def integrate_capped(normals: np.ndarray, steepest: float) -> np.ndarray:
    """The heights, from 0 up, that best fit a whole frame's slopes, none beyond `steepest`."""
    x, y, z = np.moveaxis(normals, -1, 0)
    facing = np.maximum(z, np.hypot(x, y) / steepest)
    across, down = -x / facing, y / facing
    edge = np.float32(0)
    divergence = np.diff((across[:, 1:] + across[:, :-1]) / 2, axis=1, prepend=edge, append=edge)
    divergence += np.diff((down[1:] + down[:-1]) / 2, axis=0, prepend=edge, append=edge)
    by_row, by_column = (2 * np.cos(np.pi * np.arange(size) / size) - 2 for size in z.shape)
    eigenvalues = by_row[:, None] + by_column
    eigenvalues[0, 0] = np.inf
    height = fft.idctn(fft.dctn(divergence) / eigenvalues)
    return height - height.min()


@compiled()
def _equations(normals: np.ndarray, mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's links (2, ...) to the next one down and across, and the loads on it.

    Both have a border of zeros. The chord between two pixels is taken to be at right angles to
    the sum of their normals, which is exact on a sphere.
    """
    rows, columns = mask.shape
    links = np.zeros((2, rows + 2, columns + 2), np.float32)
    loads = np.zeros((rows + 2, columns + 2), np.float32)
    for y in range(rows):
        for x in range(columns):
            for axis in range(2):
                v, u = y + 1 - axis, x + axis
                if v == rows or u == columns or not (mask[y, x] and mask[v, u]):
                    continue
                here, there = normals[y, x], normals[v, u]
                facing = max(here[2] + there[2], 2 * _LEAST_FACING)
                rise = (-here[0] - there[0] if axis else here[1] + there[1]) / facing
                weight = max(min(here[2], there[2]), _LEAST_FACING) ** 2
                links[axis, y + 1, x + 1] = weight
                loads[y + 1, x + 1] -= weight * rise
                loads[v + 1, u + 1] += weight * rise
    return links, loads


def _solve(links: np.ndarray, loads: np.ndarray) -> np.ndarray:
    levels = [links]
    while max(levels[-1].shape[1:]) > 4:
        levels.append(_coarser(levels[-1]))
    shape, square = loads.shape, (loads.size, loads.size)
    forces = LinearOperator(square, lambda z: _forces(links, z.reshape(shape)), dtype="f")
    cycle = LinearOperator(square, lambda rest: _cycle(levels, rest.reshape(shape)), dtype="f")
    height = cg(forces, loads.ravel(), rtol=_TOLERANCE, maxiter=_MOST_STEPS, M=cycle)[0]
    return height.reshape(shape)[1:-1, 1:-1]


def _cycle(levels: list[np.ndarray], loads: np.ndarray) -> np.ndarray:
    """Rough heights for these loads: relax, correct on a grid half as fine, and relax again."""
    links, *coarser = levels
    height = np.zeros_like(loads)
    _relax(links, loads, height, 0)
    if coarser:
        _add_blocks(_cycle(coarser, _block_sums(loads, _forces(links, height))), height)
    _relax(links, loads, height, 1)
    return height


@compiled(fastmath=True)
def _forces(links: np.ndarray, height: np.ndarray) -> np.ndarray:
    forces = np.zeros_like(height)
    for y in range(1, height.shape[0] - 1):
        for x in range(1, height.shape[1] - 1):
            here = height[y, x]
            force = links[0, y, x] * (here - height[y + 1, x])
            force += links[0, y - 1, x] * (here - height[y - 1, x])
            force += links[1, y, x] * (here - height[y, x + 1])
            forces[y, x] = force + links[1, y, x - 1] * (here - height[y, x - 1])
    return forces


@compiled(fastmath=True)
def _relax(links: np.ndarray, loads: np.ndarray, height: np.ndarray, first: int) -> None:
    """A Gauss-Seidel sweep over a chessboard's squares, those of colour `first` first."""
    for colour in (first, 1 - first):
        for y in range(1, height.shape[0] - 1):
            for x in range(1 + (y + colour) % 2, height.shape[1] - 1, 2):
                below, above = links[0, y, x], links[0, y - 1, x]
                right, left = links[1, y, x], links[1, y, x - 1]
                pull = below * height[y + 1, x] + above * height[y - 1, x]
                pull += right * height[y, x + 1] + left * height[y, x - 1]
                stiffness = below + above + right + left
                height[y, x] = (loads[y, x] + pull) / stiffness if stiffness else 0


@compiled()
def _coarser(links: np.ndarray) -> np.ndarray:
    """The links between blocks of 2 x 2 pixels."""
    _, rows, columns = links.shape
    blocks = np.zeros((2, (rows + 3) // 2, (columns + 3) // 2), np.float32)
    for y in range(1, rows - 1):
        for x in range(1, columns - 1):
            blocks[0, (y + 1) // 2, (x + 1) // 2] += links[0, y, x] * (1 - y % 2)
            blocks[1, (y + 1) // 2, (x + 1) // 2] += links[1, y, x] * (1 - x % 2)
    return blocks


@compiled()
def _block_sums(loads: np.ndarray, forces: np.ndarray) -> np.ndarray:
    rows, columns = loads.shape
    blocks = np.zeros(((rows + 3) // 2, (columns + 3) // 2), np.float32)
    for y in range(1, rows - 1):
        for x in range(1, columns - 1):
            blocks[(y + 1) // 2, (x + 1) // 2] += loads[y, x] - forces[y, x]
    return blocks


@compiled()
def _add_blocks(blocks: np.ndarray, height: np.ndarray) -> None:
    for y in range(1, height.shape[0] - 1):
        for x in range(1, height.shape[1] - 1):
            height[y, x] += _OVERCORRECTION * blocks[(y + 1) // 2, (x + 1) // 2]
