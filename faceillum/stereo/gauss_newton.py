"""Fitting each pixel's reflectance to its values under K lights, despite outliers.

A step linearises the model, weighs each value by how well it fits, and solves

    (J'WJ + variance (firmness + damping)) step = J'W residuals + variance firmness (usual - state)

Numba's cache of these loops does not notice an edit to reflectance.py: touch this file after one.
"""

from typing import NamedTuple

import numpy as np

from ..core.compiled import compiled
from .reflectance import BLOCK, UNKNOWNS, VALUE, Block, from_blocks, in_blocks, shade, unpack

_AT_ONCE = 6  # lights whose products are added in one pass

# Misfits are relative to the pixel's lit values. The results hardly change within a factor of two.
_FIRST_MISFIT = 0.1
_LEAST_MISFIT = 0.01  # no lamp is known better than this
_OUTLIER = np.float32(2)  # a value that is this many misfits off gets half weight
_LOST_VARIANCE = 1.5  # makes up for the tails that the weights cut off

# For each unknown: the precision that holds one step back, and its bounds.
_DAMPING = np.array([15, 15, 15, 6, 1, 15, 1, 6], np.float32)
LOWEST = np.array([-1e3, -1e3, 0.01, 0, 1, 0, 0, 0], np.float32)
HIGHEST = np.array([1e3, 1e3, 1e3, 1, 8, 1, 1.5, 0.6], np.float32)


class PixelFit(NamedTuple):
    """Pixels' states (8, P), predicted values and weights (K, P), and relative misfits (P,)."""

    states: np.ndarray
    predictions: np.ndarray
    weights: np.ndarray
    misfits: np.ndarray


def refine(
    states: np.ndarray, lights: np.ndarray, observed: np.ndarray, prior: np.ndarray, steps: int
) -> PixelFit:
    """The fit after some steps from these states (8, P), under unit lights.

    `observed` (2, K, P) holds the values, about 1 where lit, and how far each is trusted. `prior`
    (2, 8, P) holds each unknown's usual value, and the firmness with which it is drawn there.
    """
    blocks = in_blocks(states)
    fitted, variances = _refine(blocks, lights, in_blocks(observed), in_blocks(prior), steps)
    outputs = blocks, fitted[:, 0], fitted[:, 1], np.sqrt(variances)
    return PixelFit(*(from_blocks(one, states.shape[1]) for one in outputs))


@compiled(fastmath=True)
def _refine(states: Block, lights: np.ndarray, observed: Block, prior: Block, steps: int) -> tuple:
    """Move blocks of states. Return the predictions, weights and variance before the last step."""
    fitted = np.empty_like(observed)
    variances = np.full((len(states), BLOCK), _FIRST_MISFIT**2, np.float32)
    for b in range(len(states)):
        for _ in range(steps):
            system = _equations(states[b], lights, observed[b], fitted[b], variances[b])
            _step(states[b], system, prior[b, 0], prior[b, 1], variances[b])
    return fitted, variances


@compiled(fastmath=True)
def _step(state: Block, system: Block, usual: Block, firmness: Block, variance: Block) -> None:
    """Add the prior and the damping to a block's equations, and move its states."""
    for i in range(UNKNOWNS):
        for x in range(BLOCK):
            system[i, i, x] += variance[x] * (firmness[i, x] + _DAMPING[i])
        for x in range(BLOCK):
            system[i, VALUE, x] += variance[x] * firmness[i, x] * (usual[i, x] - state[i, x])
    _eliminate(system)
    for i in range(UNKNOWNS):
        lowest, highest = LOWEST[i], HIGHEST[i]
        for x in range(BLOCK):
            state[i, x] = min(max(state[i, x] + system[i, VALUE, x], lowest), highest)


@compiled(fastmath=True)
def _equations(
    state: Block, lights: np.ndarray, observed: Block, fitted: Block, variance: Block
) -> np.ndarray:
    """The upper triangle of J'WJ, and a last column of J'W residuals: (8, 9, 64)."""
    unpacked = unpack(state)
    system = np.zeros((UNKNOWNS, UNKNOWNS + 1, BLOCK), np.float32)
    weighted = np.zeros((_AT_ONCE, UNKNOWNS + 1, BLOCK), np.float32)
    inliers, squares = np.zeros(BLOCK, np.float32), np.zeros(BLOCK, np.float32)
    for k in range(len(lights)):
        rows = weighted[k % _AT_ONCE]
        shade(unpacked, lights[k], rows)
        values, trust = observed[0, k], observed[1, k]
        predicted, weights = fitted[0, k], fitted[1, k]
        for x in range(BLOCK):
            predicted[x], rows[VALUE, x] = rows[VALUE, x], values[x] - rows[VALUE, x]
        for x in range(BLOCK):
            precision = np.float32(3) / (np.float32(2) + predicted[x] ** 2)  # less where bright
            square, bearable = rows[VALUE, x] ** 2 * precision, _OUTLIER**2 * variance[x]
            inlier = trust[x] * bearable / (bearable + square)  # Cauchy's weight
            inliers[x] += inlier
            squares[x] += inlier * square
            weights[x] = inlier * precision
        for x in range(BLOCK):
            for i in range(UNKNOWNS + 1):
                rows[i, x] *= np.sqrt(weights[x])
        if (len(lights) - 1 - k) % _AT_ONCE == 0:  # the first pass is the short one
            _add_products(weighted, system)
    for x in range(BLOCK):
        spare = max(inliers[x] - 3, 1)  # A n uses up three values
        variance[x] = _LOST_VARIANCE * squares[x] / spare + _LEAST_MISFIT**2
    return system


@compiled(fastmath=True)
def _add_products(rows: np.ndarray, system: np.ndarray) -> None:
    for i in range(UNKNOWNS):
        for j in range(i, UNKNOWNS + 1):
            for x in range(BLOCK):
                total = system[i, j, x]
                for light in range(_AT_ONCE):
                    total += rows[light, i, x] * rows[light, j, x]
                system[i, j, x] = total


@compiled(fastmath=True)
def _eliminate(system: np.ndarray) -> None:
    """Gaussian elimination on symmetric equations. The solution replaces the last column."""
    factor = np.empty(BLOCK, np.float32)
    for i in range(UNKNOWNS):
        for below in range(i + 1, UNKNOWNS):
            for x in range(BLOCK):
                factor[x] = system[i, below, x] / system[i, i, x]
            for j in range(below, UNKNOWNS + 1):
                for x in range(BLOCK):
                    system[below, j, x] -= factor[x] * system[i, j, x]
    for i in range(UNKNOWNS - 1, -1, -1):
        for x in range(BLOCK):
            system[i, VALUE, x] /= system[i, i, x]
        for above in range(i):
            for x in range(BLOCK):
                system[above, VALUE, x] -= system[i, VALUE, x] * system[above, i, x]
