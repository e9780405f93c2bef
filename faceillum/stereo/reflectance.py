"""How bright a pixel is under one light, and how that changes with its normal and its material.

With normal n, light l, view v and halfway vector h, a pixel of brightness A shows

    A [(1 - gloss) diffuse + gloss lobe + bounce]
    diffuse = n.l [1 - coat (1 - n.l)^4 + rough max(l.v - n.l n.v, 0) / max(n.l, n.v)]
    lobe = [1 + exp(sharpness) (1 - n.h^2)]^-2  n.l / (masking(n.l) masking(n.v))

`coat` is the light that a smooth finish turns away at grazing angles, `rough` is Oren and Nayar's
backscatter, the lobe is GGX, and `bounce` is light from the rest of the object. With gloss, bounce,
coat and rough at zero, this is Lambert's law. In the code, n.l is `lit`, n.v is `facing`, n.h is
`half`, and `by_x` is a derivative by x.

A pixel's *state* is a column of eight numbers: A n, and then the five of `Material`. Compiled loops
take a *block*, (rows, 64 pixels), and run along it, so they vectorise however few the lights are.
"""

from typing import Any, NamedTuple

import numpy as np

from ..core.compiled import compiled


class Material(NamedTuple):
    gloss: float = 0
    sharpness: float = 2
    bounce: float = 0
    coat: float = 0
    rough: float = 0


GLOSS, SHARPNESS, BOUNCE, COAT, ROUGH = range(3, 8)  # a state's rows
UNKNOWNS = 8
VALUE = UNKNOWNS  # the row that follows the derivatives
BLOCK = 64  # pixels
Block = np.ndarray

_0, _1, _2, _5 = map(np.float32, (0, 1, 2, 5))  # plain literals would be doubles
_MASKING = np.float32(0.15)  # Schlick's k, for a middling roughness
_GRAZING = np.float32(0.05)  # the least n.v that is divided by


def in_blocks(rows: np.ndarray) -> np.ndarray:
    """(..., P) as float32 (blocks, ..., 64). Copies of the last pixel fill the last block."""
    filler = rows[..., -1:].repeat(-rows.shape[-1] % BLOCK, axis=-1)
    blocks = np.concatenate([rows, filler], axis=-1).reshape(*rows.shape[:-1], -1, BLOCK)
    return np.moveaxis(blocks, -2, 0).astype(np.float32, order="C")


def from_blocks(blocks: np.ndarray, pixels: int) -> np.ndarray:
    """The inverse of `in_blocks`."""
    return np.moveaxis(blocks, 0, -2).reshape(*blocks.shape[1:-1], -1)[..., :pixels]


def linearise(states: np.ndarray, lights: np.ndarray) -> np.ndarray:
    """Eight derivatives and then the value, (K, 9, P), of states (8, P) under unit lights."""
    return from_blocks(_linearise(in_blocks(states), lights), states.shape[1])


def predict(states: np.ndarray, lights: np.ndarray) -> np.ndarray:
    """The values (K, P) alone."""
    return from_blocks(_linearise(in_blocks(states), lights)[:, :, VALUE], states.shape[1])


@compiled(fastmath=True)
def _linearise(blocks: np.ndarray, lights: np.ndarray) -> np.ndarray:
    rows = np.empty((len(blocks), len(lights), UNKNOWNS + 1, BLOCK), np.float32)
    for block in range(len(blocks)):
        unpacked = unpack(blocks[block])
        for k in range(len(lights)):
            shade(unpacked, lights[k], rows[block, k])
    return rows


@compiled(fastmath=True)
def unpack(states: Block) -> Block:
    """What all lights share: n in the place of A n, exp(sharpness), and a last row for A."""
    unpacked = np.empty((UNKNOWNS + 1, BLOCK), np.float32)
    for x in range(BLOCK):
        brightness = np.sqrt(states[0, x] ** 2 + states[1, x] ** 2 + states[2, x] ** 2)
        for row in range(UNKNOWNS):
            unpacked[row, x] = states[row, x] / brightness if row < 3 else states[row, x]
        unpacked[SHARPNESS, x], unpacked[UNKNOWNS, x] = np.exp(states[SHARPNESS, x]), brightness
    return unpacked


@compiled(fastmath=True)
def shade(unpacked: Block, light: np.ndarray, rows: Block) -> None:
    """Fill `rows` with the eight derivatives under one light, and then the value."""
    lx, ly, lz = light[0], light[1], light[2]
    length = np.sqrt(_2 + _2 * lz + np.float32(1e-12))
    hx, hy, hz = lx / length, ly / length, (lz + _1) / length
    pixel, out = unpacked.reshape(9, BLOCK), rows.reshape(9, BLOCK)  # known strides vectorise
    for x in range(BLOCK):
        nx, ny, nz, brightness = pixel[0, x], pixel[1, x], pixel[2, x], pixel[UNKNOWNS, x]
        gloss, coat, rough = pixel[GLOSS, x], pixel[COAT, x], pixel[ROUGH, x]
        lit = max(nx * lx + ny * ly + nz * lz, _0)
        half = max(nx * hx + ny * hy + nz * hz, _0)
        facing = max(nz, _GRAZING)

        coated, coated_by_lit = lit * (_1 - lit) ** 4, (_1 - lit) ** 3 * (_1 - _5 * lit)
        back, back_by_lit, back_by_facing = _backscatter(lit, facing, lz)
        diffuse = lit - coat * coated + rough * back
        lobe, lobe_by_lit, lobe_by_facing, lobe_by_half, lobe_by_sharpness = _lobe(
            lit, facing, half, pixel[SHARPNESS, x]
        )
        matte = _1 - gloss
        value = matte * diffuse + gloss * lobe + pixel[BOUNCE, x]

        diffuse_by_lit = _1 - coat * coated_by_lit + rough * back_by_lit
        by_lit = matte * diffuse_by_lit + gloss * lobe_by_lit if lit > _0 else _0
        by_facing = matte * rough * back_by_facing + gloss * lobe_by_facing
        by_half = gloss * lobe_by_half
        # A n can grow along n, which changes A alone, or turn toward l, v or h.
        along = value - by_lit * lit - by_facing * facing - by_half * half
        out[0, x] = along * nx + by_lit * lx + by_half * hx
        out[1, x] = along * ny + by_lit * ly + by_half * hy
        out[2, x] = along * nz + by_lit * lz + by_half * hz + by_facing
        out[GLOSS, x] = brightness * (lobe - diffuse)
        out[SHARPNESS, x] = brightness * gloss * lobe_by_sharpness
        out[BOUNCE, x] = brightness
        out[COAT, x] = -brightness * matte * coated
        out[ROUGH, x] = brightness * matte * back
        out[VALUE, x] = brightness * value


@compiled(fastmath=True)
def _backscatter(lit: float, facing: float, light_z: float) -> tuple[Any, ...]:
    """Oren and Nayar's term, and its derivatives by n.l and n.v."""
    excess = light_z - lit * facing
    scale = _1 / max(lit, facing) if excess > _0 else _0
    shallow = excess * scale if lit < facing else _0  # then n.v divides, and n.l does not cancel
    return lit * excess * scale, shallow - lit * facing * scale, -lit * scale * (lit + shallow)


@compiled(fastmath=True)
def _lobe(lit: float, facing: float, half: float, steepness: float) -> tuple[Any, ...]:
    """The highlight, and its derivatives by n.l, n.v, n.h and the sharpness."""
    offset = steepness * (_1 - half * half)
    falloff = _1 / (_1 + offset)
    unshadowed = _1 / (lit * (_1 - _MASKING) + _MASKING)
    unmasked = _1 / (facing * (_1 - _MASKING) + _MASKING)
    facets = falloff**2 * unshadowed * unmasked
    lobe = facets * lit
    by_lit, by_facing = facets * unshadowed * _MASKING, -lobe * unmasked * (_1 - _MASKING)
    by_offset = -_2 * lobe * falloff
    return lobe, by_lit, by_facing, -_2 * steepness * half * by_offset, offset * by_offset
