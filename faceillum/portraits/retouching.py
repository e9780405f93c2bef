"""A change that was worked out on the stage, made to the photograph at its full size."""

import functools

import numpy as np

from ..core.compiled import compiled
from ..shading.lighting import LUMA
from .relighting import Change
from .tones import WHITE, to_light, to_tones

_STEPS = 8192  # of the tone curve's tables, which are interpolated
_KNEE = np.float32(0.4)  # brighter results roll off toward white, and never clip
_RED, _GREEN, _BLUE = LUMA


@functools.cache
def _tables() -> tuple[np.ndarray, np.ndarray]:
    values = np.arange(_STEPS + 2, dtype=np.float32) / _STEPS
    return to_light(values[None])[0] / WHITE, to_tones(WHITE * values)


def retouch(image: np.ndarray, matrix: np.ndarray, change: Change) -> None:
    """Change a float32 sRGB image, grey or RGB, in place. `matrix` takes it to the stage."""
    pull = change.pull[..., None]
    maps = np.concatenate([change.gain - 1, pull, pull * change.hue], axis=-1, dtype=np.float32)
    x, y = (
        matrix[axis, axis] * np.arange(image.shape[1 - axis]) + matrix[axis, 2] for axis in (0, 1)
    )
    (columns,), (rows,) = (np.nonzero((0 <= at) & (at < len(maps) - 1)) for at in (x, y))
    if len(columns) and len(rows):
        planes = image.reshape(*image.shape[:2], -1)
        places = x[columns].astype(np.float32), y[rows].astype(np.float32)
        _retouch(planes, columns[0], rows[0], *places, maps, *_tables())


@compiled(fastmath=True)
def _look_up(table: np.ndarray, value: np.float32) -> np.float32:
    place = min(max(value, np.float32(0)), np.float32(1)) * np.float32(_STEPS)
    index = np.uint32(place)
    return table[index] + (place - np.float32(index)) * (table[index + np.uint32(1)] - table[index])


@compiled(fastmath=True)
def _rolled_off(value: np.float32, before: np.float32) -> np.float32:
    """Whatever rises above the knee, and above what it was, is compressed into the room left."""
    knee = max(before, _KNEE)
    excess, room = max(value - knee, np.float32(0)), np.float32(1.000001) - knee
    return min(value, knee) + excess * room / (excess + room)


@compiled(fastmath=True)
def _retouch(
    image: np.ndarray,
    left: int,
    top: int,
    x: np.ndarray,
    y: np.ndarray,
    maps: np.ndarray,
    decode: np.ndarray,
    encode: np.ndarray,
) -> None:
    """`maps` holds the gain less one, the pull, and the pull times the hue."""
    one, last = np.float32(1), image.shape[2] - 1
    line, here = np.empty(maps.shape[1:], np.float32), np.empty(7, np.float32)
    for row in range(len(y)):
        above = min(int(y[row]), len(maps) - 2)
        down = y[row] - np.float32(above)
        for column in range(len(line)):
            for k in range(7):
                upper = maps[above, column, k]
                line[column, k] = upper + down * (maps[above + 1, column, k] - upper)
        pixels = image[top + row, left:]
        for column in range(len(x)):
            before = np.uint32(min(int(x[column]), len(line) - 2))
            after, across = before + np.uint32(1), x[column] - np.float32(before)
            if line[before, 1] == 0 and line[after, 1] == 0:
                continue
            for k in range(7):
                here[k] = line[before, k] + across * (line[after, k] - line[before, k])
            r = _look_up(decode, pixels[column, 0])
            g = _look_up(decode, pixels[column, last // 2])
            b = _look_up(decode, pixels[column, last])
            red, green, blue = r * (one + here[0]), g * (one + here[1]), b * (one + here[2])
            grey, kept = _RED * red + _GREEN * green + _BLUE * blue, one - here[3]
            if last == 0:
                pixels[column, 0] = _look_up(encode, _rolled_off(grey, g))
                continue
            pixels[column, 0] = _look_up(encode, _rolled_off(kept * red + grey * here[4], r))
            pixels[column, 1] = _look_up(encode, _rolled_off(kept * green + grey * here[5], g))
            pixels[column, 2] = _look_up(encode, _rolled_off(kept * blue + grey * here[6], b))
