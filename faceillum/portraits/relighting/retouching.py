"""A change that was worked out on the stage, made to the photograph at its full size."""

import functools

import cv2
import numpy as np

from ...core.compiled import compiled
from ...core.smoothing import three_channels
from ...shading.lighting import LUMA
from .changes import Change
from .masks import UNLIKE
from .stage import Stage
from .tones import WHITE, to_light, to_tones

_STEPS = 8192  # of the tone curve's tables, which are interpolated
_KNEE = np.float32(0.5)  # of white's light: brighter results are compressed, and never clip
_RED, _GREEN, _BLUE = LUMA
_MAPS = 8


@functools.cache
def _tables() -> tuple[np.ndarray, np.ndarray]:
    """From a value to its light, as a share of white's, and back."""
    values = np.arange(_STEPS + 2, dtype=np.float32) / _STEPS
    return to_light(values[None])[0] / WHITE, to_tones(WHITE * values)


def retouch(
    image: np.ndarray, matrix: np.ndarray, stage: Stage, change: Change, share: np.ndarray
) -> None:
    """Make this share (H, W) of a change to a float32 sRGB image, grey or RGB, in place.

    `matrix`, which does not turn, takes the image's pixels to the stage's.
    """
    share = share * stage.matte
    pull = change.pull * share
    gain = np.exp(change.log_gain * three_channels(share))
    maps = cv2.merge([gain - 1, pull, three_channels(pull) * change.hue, stage.outline])
    x = matrix[0, 0] * np.arange(image.shape[1]) + matrix[0, 2]
    y = matrix[1, 1] * np.arange(image.shape[0]) + matrix[1, 2]
    columns, rows = (np.flatnonzero((at >= 0) & (at < len(maps) - 1)) for at in (x, y))
    if len(columns) and len(rows):
        planes = image.reshape(*image.shape[:2], -1)
        places = x[columns].astype(np.float32), y[rows].astype(np.float32)
        _retouch(planes, columns[0], rows[0], *places, maps, stage.wall, *_tables())


@compiled(fastmath=True)
def _look_up(table: np.ndarray, value: np.float32) -> np.float32:
    place = min(max(value, np.float32(0)), np.float32(1)) * np.float32(_STEPS)
    index = min(np.uint32(place), np.uint32(_STEPS))  # in bounds, whatever the value
    return table[index] + (place - np.float32(index)) * (table[index + np.uint32(1)] - table[index])


@compiled(fastmath=True)
def _between(pair: np.ndarray, number: int, share: np.float32) -> np.float32:
    """One of the maps, between two neighbouring pixels of the stage."""
    return pair[number] + share * (pair[number + _MAPS] - pair[number])


@compiled(fastmath=True)
def _likeness(colour: tuple[np.float32, ...], wall: np.ndarray) -> np.float32:
    """1 for the wall's colour, and 0 for surely another."""
    red, green, blue = colour[0] - wall[0], colour[1] - wall[1], colour[2] - wall[2]
    distance = np.sqrt(red * red + green * green + blue * blue)
    likeness = np.float32((UNLIKE[1] - distance) / (UNLIKE[1] - UNLIKE[0]))
    return min(max(likeness, np.float32(0)), np.float32(1))


@compiled(fastmath=True)
def _shown(encode: np.ndarray, light: np.float32, old: np.float32, value: np.float32) -> np.float32:
    """The new value of a pixel. Light above the knee, and above the old, rolls off toward white.

    A float `value` that was above white stays so in proportion.
    """
    knee = max(old, _KNEE)
    excess, room = max(light - knee, np.float32(0)), np.float32(1.000001) - knee
    rolled_off = min(light, knee) + excess * room / (excess + room)
    return _look_up(encode, rolled_off) * max(value, np.float32(1))


@compiled(fastmath=True)
def _retouch(
    image: np.ndarray,
    left: int,
    top: int,
    x: np.ndarray,
    y: np.ndarray,
    maps: np.ndarray,
    wall: np.ndarray,
    decode: np.ndarray,
    encode: np.ndarray,
) -> None:
    """`maps` holds the gain less one, the pull, the pull times the hue, and the outline."""
    one, last = np.float32(1), image.shape[2] - 1
    flat, line = maps.reshape(len(maps), -1), np.empty(maps.shape[1] * _MAPS, np.float32)
    for row in range(len(y)):
        above = min(int(y[row]), len(maps) - 2)
        down = y[row] - np.float32(above)
        for k in range(len(line)):
            line[k] = flat[above, k] + down * (flat[above + 1, k] - flat[above, k])
        pixels = image[top + row, left:]
        for column in range(len(x)):
            before = min(int(x[column]), len(maps) - 2)
            pair, across = line[_MAPS * before :], x[column] - np.float32(before)
            if pair[1] == 0 and pair[1 + _MAPS] == 0:
                continue
            values = pixels[column, 0], pixels[column, last // 2], pixels[column, last]
            share, outline = one, _between(pair, 7, across)
            if outline > 0:
                share -= outline * _likeness(values, wall[above, before])
            old_red, old_green = _look_up(decode, values[0]), _look_up(decode, values[1])
            old_blue = _look_up(decode, values[2])
            red = old_red * (one + share * _between(pair, 0, across))
            green = old_green * (one + share * _between(pair, 1, across))
            blue = old_blue * (one + share * _between(pair, 2, across))
            grey = _RED * red + _GREEN * green + _BLUE * blue
            if last == 0:
                pixels[column, 0] = _shown(encode, grey, old_green, values[0])
                continue
            kept, grey = one - share * _between(pair, 3, across), share * grey
            red = kept * red + grey * _between(pair, 4, across)
            green = kept * green + grey * _between(pair, 5, across)
            blue = kept * blue + grey * _between(pair, 6, across)
            pixels[column, 0] = _shown(encode, red, old_red, values[0])
            pixels[column, 1] = _shown(encode, green, old_green, values[1])
            pixels[column, 2] = _shown(encode, blue, old_blue, values[2])
