"""The third stage: the photograph, at its full size, times a new shading over the old."""

import functools

import cv2
import numpy as np

from ...core.compiled import compiled
from ...core.smoothing import three_channels
from ...core.warps import apply, resize
from ...shading.lighting import LUMA
from .decomposition import Decomposition
from .head_maps import FINE
from .tones import BLACK, WHITE, to_light, to_tones

ROLL_OFF = 0.5  # of white's light: brighter results are compressed, and never clip
GRAIN = 0.005  # of white's light: a pixel that differs less from those around it is taken for noise
_STEPS = 8192  # of the tone curve's tables, which are interpolated
_ROWS = 64  # at a time, so that a large photograph needs no large gain


def paint(image: np.ndarray, parts: Decomposition, shading: np.ndarray, strength: float) -> None:
    """Give an sRGB image this shading, in place. It is grey or RGB, and float32 or unsigned."""
    ratio = resize(shading, parts.shading.shape) / parts.shading
    if strength != 1:
        ratio **= np.float32(strength)
    share = parts.matte * parts.reach
    change = (ratio - 1) * three_channels(share) if image.ndim == 3 else (ratio @ LUMA - 1) * share

    to_frame = parts.frame.matrix(FINE)
    x, y, width, height = cv2.boundingRect(np.uint8(share > 0))
    corners = np.array([[0, 0], [width + 1, 0], [0, height + 1], [width + 1, height + 1]]) + [
        x - 1,
        y - 1,
    ]
    corners = apply(cv2.invertAffineTransform(to_frame), corners).astype(int)
    (left, top), (right, bottom) = np.clip(
        [corners.min(0), corners.max(0) + 2], 0, image.shape[1::-1]
    )
    white, rounding = (np.iinfo(image.dtype).max, 0.5) if image.dtype.kind == "u" else (1, 0)
    if right <= left or bottom <= top:
        return
    settings = *_tables(), *map(np.float32, (white, rounding, ROLL_OFF, GRAIN))
    channels, rows = image[0, 0].size, image.reshape(len(image), -1)
    above = image[max(top - 2, 0) : top, left:right]  # two rows, as they were before any change
    for start in range(top, bottom, _ROWS):
        matrix = np.c_[to_frame[:, :2], apply(to_frame, np.array([left, start]))]
        size = right - left, min(_ROWS, bottom - start)
        strip = cv2.warpAffine(change, matrix, size, flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP)
        around = np.vstack([above, image[start : start + _ROWS + 2, left:right]], dtype=np.float32)
        smooth = cv2.GaussianBlur(around, (5, 5), 0)[len(above) :][: len(strip)]
        above = around[: len(above) + len(strip)][-2:]
        smooth, strip = (one.reshape(len(strip), -1) for one in (smooth, strip))
        _multiply(rows[start:], left * channels, smooth, strip, *settings)


@functools.cache
def _tables() -> tuple[np.ndarray, np.ndarray]:
    """From a value to its light, as a share of white's, and back."""
    values = np.arange(_STEPS + 2, dtype=np.float32) / _STEPS
    return to_light(values[None])[0] / WHITE, to_tones(WHITE * values)


@compiled(fastmath=True)
def _look_up(table: np.ndarray, value: np.float32) -> np.float32:
    place = min(max(value, np.float32(0)), np.float32(1)) * np.float32(_STEPS)
    index = min(np.uint32(place), np.uint32(_STEPS))  # in bounds, whatever the value
    return table[index] + (place - np.float32(index)) * (table[index + np.uint32(1)] - table[index])


@compiled(fastmath=True)
def _multiply(
    rows: np.ndarray,
    first: int,
    smooth: np.ndarray,
    changes: np.ndarray,
    decode: np.ndarray,
    encode: np.ndarray,
    white: np.float32,
    rounding: np.float32,
    roll_off: np.float32,
    grain: np.float32,
) -> None:
    """Each value's light times one plus its change. A float above white stays so in proportion.

    Light that is added follows the photograph without its grain, which a lifted shadow would show.
    """
    one, black = np.float32(1), np.float32(BLACK / WHITE)
    for row in range(len(changes)):
        values = rows[row, first:]
        for k in range(changes.shape[1]):
            change = changes[row, k]
            if change == 0:
                continue
            value = np.float32(values[k]) * (one / white)
            old = source = _look_up(decode, value)
            if change > 0:
                noise = old - _look_up(decode, smooth[row, k] * (one / white))
                source += black - noise * grain * grain / (grain * grain + noise * noise)
            light, knee = old + source * change, max(old, roll_off)
            if light > knee:
                excess, room = light - knee, one - knee
                light = knee + excess * room / (excess + room)
            values[k] = _look_up(encode, light) * max(value, one) * white + rounding
