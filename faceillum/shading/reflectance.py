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
_BLOCK = 64

_0, _1, _2, _5 = map(np.float32, (0, 1, 2, 5))  # plain literals would bring in double precision
_TINY = np.float32(1e-12)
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


def shade(states: np.ndarray, lights: np.ndarray) -> np.ndarray:
    """The values (K, P) of pixels in these states (9, P) under unit lights."""
    nothing = np.zeros((len(lights), states.shape[1]), np.float32)
    free = np.zeros((_UNKNOWNS, states.shape[1]), np.float32)
    return refine(nothing, nothing, lights, np.array(states, np.float32, order="C"), free, free, 1)[
        0
    ]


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
    seen = np.zeros((2, _BLOCK), np.float32)
    rows = np.empty((_UNKNOWNS + 1, _BLOCK), np.float32)
    system = np.empty((_UNKNOWNS, _UNKNOWNS + 1, _BLOCK), np.float32)
    for start in range(0, pixels, _BLOCK):
        size = min(_BLOCK, pixels - start)
        stop = start + size
        _copy(states, start, state, 0, size)
        variance = np.full(_BLOCK, _FIRST_MISFIT**2, np.float32)
        for _ in range(steps):
            shape = _shape(state)
            system[:] = 0
            sums = np.zeros((2, _BLOCK), np.float32)
            for k in range(count):
                value, trusted = values[k, start:stop], trust[k, start:stop]
                for x in range(size):
                    seen[0, x], seen[1, x] = value[x], trusted[x]
                _linearise(shape, lights[k], rows)
                prediction = predictions[k, start:stop]
                for x in range(size):
                    prediction[x] = rows[_UNKNOWNS, x]
                weight = _weigh(seen, rows, variance, sums)
                kept = weights[k, start:stop]
                for x in range(size):
                    kept[x] = weight[x]
                _accumulate(rows, weight, system)
            for x in range(_BLOCK):
                spare = max(sums[0, x] - 3, 1)  # the normal and A use up three values
                variance[x] = _LOST_VARIANCE * sums[1, x] / spare + _LEAST_MISFIT**2
            for i in range(_UNKNOWNS):
                firm, centre = firmness[i, start:stop], usual[i, start:stop]
                for x in range(_BLOCK):
                    system[i, i, x] += variance[x] * _DAMPING[i]
                for x in range(size):
                    pull = variance[x] * firm[x]
                    system[i, i, x] += pull
                    system[i, _UNKNOWNS, x] += pull * (centre[x] - state[i, x])
            _solve(system)
            for i in range(_UNKNOWNS):
                lowest, highest = LOWEST[i], HIGHEST[i]
                for x in range(_BLOCK):
                    state[i, x] = min(max(state[i, x] + system[i, _UNKNOWNS, x], lowest), highest)
        _copy(state, 0, states, start, size)
        for x in range(size):
            misfits[start + x] = np.sqrt(variance[x])
    return predictions, weights, misfits


@compiled()
def _copy(source: np.ndarray, first: int, target: np.ndarray, place: int, size: int) -> None:
    for row in range(len(source)):
        for x in range(size):
            target[row, place + x] = source[row, first + x]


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
def _linearise(shape: np.ndarray, light: np.ndarray, rows: np.ndarray) -> None:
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
        facets = (falloff**8 if tail > _2 else falloff**2) * by_view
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
def _weigh(
    seen: np.ndarray, rows: np.ndarray, variance: np.ndarray, sums: np.ndarray
) -> np.ndarray:
    """Cauchy weights. The last of `rows` becomes the residual; `sums` gathers the new variance."""
    weights = np.empty(_BLOCK, np.float32)
    for x in range(_BLOCK):
        predicted = rows[_UNKNOWNS, x]
        residual = seen[0, x] - predicted
        precision = (_2 + _1) / (_2 + predicted**2)  # bright values are less certain
        square = residual**2 * precision
        inlier = seen[1, x] / (_1 + square / (_OUTLIER**2 * variance[x]))
        sums[0, x] += inlier
        sums[1, x] += inlier * square
        weights[x] = inlier * precision
        rows[_UNKNOWNS, x] = residual
    return weights


@compiled(fastmath=True)
def _accumulate(rows: np.ndarray, weights: np.ndarray, system: np.ndarray) -> None:
    """Add one light to the upper triangle of each pixel's normal equations."""
    for i in range(_UNKNOWNS):
        for j in range(i, _UNKNOWNS + 1):
            for x in range(_BLOCK):
                system[i, j, x] += weights[x] * rows[i, x] * rows[j, x]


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
