"""From normals to a height field (notebook 01).

Each pair of neighbouring pixels asks for a difference in height, and the heights that come
nearest to all these solve Poisson's equation. Over a whole frame one cosine transform does that.
Inside a mask it takes conjugate gradients, which a multigrid cycle keeps to about twenty steps.
"""

import cv2
import numpy as np
from scipy import fft, ndimage
from scipy.sparse.linalg import LinearOperator, cg

from ..core.compiled import compiled
from .masks import bounds

_GRAZING = 0.1  # n.z, under which a normal says ever less about its slope
_LEAST_FACING = 0.03  # n.z: no link is weaker than this one's
_TOLERANCE, _MOST_STEPS = 1e-5, 60
_OVERCORRECTION = 1.8  # blocks of one height are too stiff, by a factor of nearly two


def integrate(normals: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """The heights, from 0 up, that best fit the normals `inside` a mask; 0 outside it.

    The error is measured along the normal, so a steep slope, which is uncertain and may hide a
    step, counts for little. Nearer to grazing the slope fades to none: round a coin's rim no other
    path could outvote it, and it would raise a wall. Parts that do not touch each start at 0.
    """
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


def _equations(normals: np.ndarray, mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's links (2, ...) to the next one down and across, and the loads on it.

    Both have a border of zeros. The chord between two pixels is taken to be at right angles to
    the sum of their normals, which is exact on a sphere.
    """
    loads = np.zeros(np.add(mask.shape, 2), np.float32)
    links = np.zeros((2, *loads.shape), np.float32)
    for axis, tilts in enumerate([normals[..., 1], -normals[..., 0]]):
        layers = links[axis, 1:-1, 1:-1], loads[1:-1, 1:-1], tilts, normals[..., 2], mask
        link, load, tilt, z, inside = (layer.swapaxes(0, axis) for layer in layers)
        link[:-1] = np.minimum(z[:-1], z[1:]).clip(_LEAST_FACING) ** 2 * inside[:-1] * inside[1:]
        facing = z[:-1] + z[1:]
        pull = link[:-1] * (tilt[:-1] + tilt[1:]) * facing / facing.clip(2 * _GRAZING) ** 2
        load[:-1] -= pull
        load[1:] += pull
    return links, loads


def _solve(links: np.ndarray, loads: np.ndarray) -> np.ndarray:
    levels = _levels(links)
    shape, square = loads.shape, (loads.size, loads.size)
    forces = LinearOperator(square, lambda z: _forces(links, z.reshape(shape)), dtype="f")
    cycle = LinearOperator(square, lambda rest: _cycle(levels, rest.reshape(shape)), dtype="f")
    height = cg(forces, loads.ravel(), rtol=_TOLERANCE, maxiter=_MOST_STEPS, M=cycle)[0]
    return height.reshape(shape)[1:-1, 1:-1]


def _levels(links: np.ndarray) -> list[np.ndarray]:
    """These links, then those between blocks of 2 x 2 pixels, and so on."""
    down, across = links.copy()
    down[1::2] = across[:, 1::2] = 0  # they lie inside a block
    coarser = np.stack([_block_sums(down), _block_sums(across)])
    return [links, *_levels(coarser)] if max(down.shape) > 4 else [links]


def _cycle(levels: list[np.ndarray], loads: np.ndarray) -> np.ndarray:
    """Rough heights for these loads: relax, correct on a grid half as fine, and relax again."""
    links, *coarser = levels
    height = np.zeros_like(loads)
    _relax(links, loads, height, 0)
    if coarser:
        rest = _forces(links, height)
        rest = _block_sums(np.subtract(loads, rest, out=rest))
        blocks = _OVERCORRECTION * _cycle(coarser, rest)
        for y, x in np.ndindex(2, 2):  # a block's four pixels
            corner = height[1 + y : -1 : 2, 1 + x : -1 : 2]
            corner += blocks[1 : len(corner) + 1, 1 : corner.shape[1] + 1]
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


def _block_sums(values: np.ndarray) -> np.ndarray:
    """Over 2 x 2 blocks inside a border of zeros, and with such a border. Overwrites `values`."""
    cv2.boxFilter(values, -1, (2, 2), values, normalize=False, borderType=cv2.BORDER_CONSTANT)
    return np.pad(values[::2, ::2], (0, 1))
