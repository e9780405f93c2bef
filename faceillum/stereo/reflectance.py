"""One pixel's reflectance, and its robust fit to the pixel's values under K lights.

With normal n, light l, view v and halfway vector h, a pixel of brightness A shows

    A [(1 - gloss) diffuse + gloss lobe + bounce]
    diffuse = n.l [1 - coat (1 - n.l)^4 + rough max(l.v - n.l n.v, 0) / max(n.l, n.v)]
    lobe = [1 + 2 exp(sharpness) (1 - n.h^2) / tail]^-tail  n.l / (masking(n.l) masking(n.v))

`coat` is the light that a smooth finish turns away at grazing angles, `rough` is Oren and Nayar's
backscatter, and `bounce` is light from the rest of the object. A tail of 2 is the GGX lobe, and
one of 8 is near Beckmann's. With gloss, bounce, coat and rough at zero, this is Lambert's law.

A pixel's *state* is a column of nine numbers: A n, and then the six of `Material`. Every inner
loop runs along a block of pixels, so that it vectorises however few the lights are.
"""

from typing import NamedTuple

import numpy as np

from ..core.compiled import compiled


class Material(NamedTuple):
    gloss: float = 0
    sharpness: float = 2
    bounce: float = 0
    coat: float = 0
    rough: float = 0
    tail: float = 2


_GLOSS, _SHARPNESS, _BOUNCE, _COAT, _ROUGH, _TAIL = range(3, 9)
_UNKNOWNS = 8  # all but the tail
_BLOCK = 64  # pixels
_AT_ONCE = 6  # lights whose products are added in one pass

_0, _1, _2, _3, _5 = map(np.float32, (0, 1, 2, 3, 5))  # plain literals would be doubles
_TINY = np.float32(1e-12)
_FAINT = np.float32(1e-7)  # products of a fainter lobe would be subnormal, which is slow
_MASKING = np.float32(0.15)  # Schlick's k, for a middling roughness
_GRAZING = np.float32(0.05)  # the least n.v that is divided by

# Misfits are relative to the pixel's lit values. The results hardly change within a factor of two.
_FIRST_MISFIT = 0.1
_LEAST_MISFIT = 0.01  # no lamp is known better than this
_OUTLIER = np.float32(2)  # a value that is this many misfits off gets half weight
_LOST_VARIANCE = 1.5  # makes up for the tails that the weights cut off

# For each unknown: the precision that holds one step back, and its bounds.
_DAMPING = np.array([15, 15, 15, 6, 1, 15, 1, 6], np.float32)
LOWEST = np.array([-1e3, -1e3, 0.01, 0, 1, 0, 0, 0], np.float32)
HIGHEST = np.array([1e3, 1e3, 1e3, 1, 8, 1, 1.5, 0.6], np.float32)


@compiled(fastmath=True)
def linearise(states: np.ndarray, lights: np.ndarray) -> np.ndarray:
    """The model's eight derivatives and then its value, (K, 9, P), for states (9, P)."""
    pixels = states.shape[1]
    out = np.empty((len(lights), 9, pixels), np.float32)
    state, rows = np.ones((9, _BLOCK), np.float32), np.empty((9, _BLOCK), np.float32)
    for start in range(0, pixels, _BLOCK):
        size = min(_BLOCK, pixels - start)
        _copy(states, start, state, 0, size)
        shape = _shape(state)
        for k in range(len(lights)):
            _under_one_light(shape, lights[k], rows)
            _copy(rows, 0, out[k], start, size)
    return out


def predict(states: np.ndarray, lights: np.ndarray) -> np.ndarray:
    """The values (K, P) of pixels in these states (9, P) under unit lights."""
    states = np.ascontiguousarray(states, np.float32)
    return np.array([linearise(states, light[None])[0, _UNKNOWNS] for light in lights])


@compiled(fastmath=True)
def refine(
    values: np.ndarray,
    trust: np.ndarray,
    lights: np.ndarray,
    states: np.ndarray,
    usual: np.ndarray,
    firmness: np.ndarray,
    steps: int,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Improve states (9, P) in place by reweighted Gauss-Newton steps.

    `values` (K, P) are about 1 where lit, `trust` (K, P) is their prior weight, and `lights` are
    unit vectors. Each unknown is drawn to `usual` with precision `firmness`, both (8, P).
    Returns, from before the last step, the predictions and weights (K, P) and the misfit (P,).
    """
    count, pixels = values.shape
    predictions, weights = np.empty_like(values), np.empty_like(values)
    misfits = np.empty(pixels, np.float32)
    state = np.ones((9, _BLOCK), np.float32)
    prior = np.ones((2, _UNKNOWNS, _BLOCK), np.float32)
    seen = np.zeros((4, count, _BLOCK), np.float32)  # values, trust, predictions and weights
    for start in range(0, pixels, _BLOCK):
        size = min(_BLOCK, pixels - start)
        _copy(states, start, state, 0, size)
        _copy(usual, start, prior[0], 0, size)
        _copy(firmness, start, prior[1], 0, size)
        _copy(values, start, seen[0], 0, size)
        _copy(trust, start, seen[1], 0, size)
        variance = np.full(_BLOCK, _FIRST_MISFIT**2, np.float32)
        for _ in range(steps):
            _step(state, _equations(state, lights, seen, variance), prior, variance)
        _copy(state, 0, states, start, size)
        _copy(seen[2], 0, predictions, start, size)
        _copy(seen[3], 0, weights, start, size)
        for x in range(size):
            misfits[start + x] = np.sqrt(variance[x])
    return predictions, weights, misfits


@compiled(fastmath=True)
def _equations(
    state: np.ndarray, lights: np.ndarray, seen: np.ndarray, variance: np.ndarray
) -> np.ndarray:
    """The upper triangle of a block's normal equations (8, 9, block). Updates `variance`."""
    shape = _shape(state)
    system = np.zeros((_UNKNOWNS, _UNKNOWNS + 1, _BLOCK), np.float32)
    rows = np.empty((_AT_ONCE, _UNKNOWNS + 1, _BLOCK), np.float32)
    inliers, squares = np.zeros(_BLOCK, np.float32), np.zeros(_BLOCK, np.float32)
    roots = np.empty(_BLOCK, np.float32)
    for first in range(0, len(lights), _AT_ONCE):
        for slot in range(_AT_ONCE):
            k = first + slot
            if k >= len(lights):
                rows[slot] = 0
                continue
            _under_one_light(shape, lights[k], rows[slot])
            for x in range(_BLOCK):
                predicted = rows[slot, _UNKNOWNS, x]
                residual = seen[0, k, x] - predicted
                precision = _3 / (_2 + predicted**2)  # bright values are less certain
                square = residual**2 * precision
                bearable = _OUTLIER**2 * variance[x]
                inlier = seen[1, k, x] * bearable / (bearable + square)  # Cauchy's weight
                inliers[x] += inlier
                squares[x] += inlier * square
                roots[x] = inlier * precision
                rows[slot, _UNKNOWNS, x] = residual
            for x in range(_BLOCK):
                seen[2, k, x] = seen[0, k, x] - rows[slot, _UNKNOWNS, x]
            for x in range(_BLOCK):
                seen[3, k, x], roots[x] = roots[x], np.sqrt(roots[x])
            for i in range(_UNKNOWNS + 1):
                for x in range(_BLOCK):
                    rows[slot, i, x] *= roots[x]
        for i in range(_UNKNOWNS):
            for j in range(i, _UNKNOWNS + 1):
                for x in range(_BLOCK):
                    total = system[i, j, x]
                    for slot in range(_AT_ONCE):
                        total += rows[slot, i, x] * rows[slot, j, x]
                    system[i, j, x] = total
    for x in range(_BLOCK):
        spare = max(inliers[x] - 3, 1)  # the normal and A use up three values
        variance[x] = _LOST_VARIANCE * squares[x] / spare + _LEAST_MISFIT**2
    return system


@compiled(fastmath=True)
def _step(state: np.ndarray, system: np.ndarray, prior: np.ndarray, variance: np.ndarray) -> None:
    """Add the prior and the damping to a block's equations, and move its states."""
    for i in range(_UNKNOWNS):
        for x in range(_BLOCK):
            system[i, i, x] += variance[x] * (prior[1, i, x] + _DAMPING[i])
        for x in range(_BLOCK):
            system[i, _UNKNOWNS, x] += variance[x] * prior[1, i, x] * (prior[0, i, x] - state[i, x])
    _solve(system)
    for i in range(_UNKNOWNS):
        lowest, highest = LOWEST[i], HIGHEST[i]
        for x in range(_BLOCK):
            state[i, x] = min(max(state[i, x] + system[i, _UNKNOWNS, x], lowest), highest)


@compiled()
def _copy(source: np.ndarray, first: int, target: np.ndarray, place: int, size: int) -> None:
    for row in range(len(source)):
        taken, given = source[row, first:], target[row, place:]
        for x in range(size):
            given[x] = taken[x]


@compiled(fastmath=True)
def _shape(state: np.ndarray) -> np.ndarray:
    """A block's states with unit normals and the lobe's plain steepness, and then a row of A."""
    shape = np.empty((10, _BLOCK), np.float32)
    _copy(state, 0, shape, 0, _BLOCK)
    for x in range(_BLOCK):
        brightness = np.sqrt(state[0, x] ** 2 + state[1, x] ** 2 + state[2, x] ** 2)
        for axis in range(3):
            shape[axis, x] /= brightness
        shape[_SHARPNESS, x] = _2 * np.exp(state[_SHARPNESS, x]) / state[_TAIL, x]
        shape[9, x] = brightness
    return shape


@compiled(fastmath=True)
def _under_one_light(shape: np.ndarray, light: np.ndarray, rows: np.ndarray) -> None:
    """Fill `rows` with the model's eight derivatives under one light, and then its value."""
    lx, ly, lz = light[0], light[1], light[2]
    length = np.sqrt(_2 + _2 * lz + _TINY)
    hx, hy, hz = lx / length, ly / length, (lz + _1) / length
    given, out = shape.reshape(10, _BLOCK), rows.reshape(9, _BLOCK)  # known strides vectorise
    for x in range(_BLOCK):
        nx, ny, nz, brightness = given[0, x], given[1, x], given[2, x], given[9, x]
        gloss, steepness, tail = given[_GLOSS, x], given[_SHARPNESS, x], given[_TAIL, x]
        coat, rough = given[_COAT, x], given[_ROUGH, x]
        lit = max(nx * lx + ny * ly + nz * lz, _0)
        half = max(nx * hx + ny * hy + nz * hz, _0)
        facing = max(nz, _GRAZING)

        away = _1 - lit
        lost = lit * away**4
        ratio = _1 / max(lit, facing)
        back = max(lz - lit * facing, _0) * ratio
        diffuse = lit - coat * lost + rough * back * lit

        offset = (_1 - half * half) * steepness
        falloff = _1 / (_1 + offset)
        by_light = _1 / (lit * (_1 - _MASKING) + _MASKING)
        by_view = _1 / (facing * (_1 - _MASKING) + _MASKING)
        facets = max(falloff**8 if tail > _2 else falloff**2, _FAINT) * by_view
        lobe = facets * lit * by_light
        value = (_1 - gloss) * diffuse + gloss * lobe + given[_BOUNCE, x]

        # The value's derivatives by n.h, n.l and n.v.
        thinning = gloss * lobe * tail * falloff
        d_half = thinning * _2 * steepness * half
        acting = rough if back > _0 else _0
        d_back = (back if lit < facing else _0) - lit * facing * ratio
        d_lit = (_1 - gloss) * (_1 - coat * away**3 * (_1 - _5 * lit) + acting * d_back)
        d_lit = d_lit + gloss * facets * _MASKING * by_light**2 if lit > _0 else _0
        d_facing = (_1 - gloss) * acting * lit * ratio * (-lit - (back if lit < facing else _0))
        d_facing -= gloss * lobe * by_view * (_1 - _MASKING)
        along = value - d_half * half - d_lit * lit - d_facing * facing

        out[0, x] = along * nx + d_half * hx + d_lit * lx
        out[1, x] = along * ny + d_half * hy + d_lit * ly
        out[2, x] = along * nz + d_half * hz + d_lit * lz + d_facing
        out[_GLOSS, x] = brightness * (lobe - diffuse)
        out[_SHARPNESS, x] = -brightness * thinning * offset
        out[_BOUNCE, x] = brightness
        out[_COAT, x] = -brightness * (_1 - gloss) * lost
        out[_ROUGH, x] = brightness * (_1 - gloss) * back * lit
        out[_UNKNOWNS, x] = brightness * value


@compiled(fastmath=True)
def _solve(system: np.ndarray) -> None:
    """Gaussian elimination on symmetric equations. The solution replaces the last column."""
    factor = np.empty(_BLOCK, np.float32)
    for i in range(_UNKNOWNS):
        for below in range(i + 1, _UNKNOWNS):
            for x in range(_BLOCK):
                factor[x] = system[i, below, x] / system[i, i, x]
            for j in range(below, _UNKNOWNS + 1):
                for x in range(_BLOCK):
                    system[below, j, x] -= factor[x] * system[i, j, x]
    for i in range(_UNKNOWNS - 1, -1, -1):
        for x in range(_BLOCK):
            factor[x] = system[i, _UNKNOWNS, x] / system[i, i, x]
        for above in range(i):
            for x in range(_BLOCK):
                system[above, _UNKNOWNS, x] -= factor[x] * system[above, i, x]
        for x in range(_BLOCK):
            system[i, _UNKNOWNS, x] = factor[x]
