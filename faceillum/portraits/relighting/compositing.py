"""The third stage: the photograph, at its full size, times a new shading over the old."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import cv2
import numpy as np

from ...core.compiled import compiled
from ...core.warps import apply, resize
from ...shading.lighting import LUMA
from ..finding.frames import Frame
from .body import head_outline
from .decomposition import Decomposition
from .outline import Array, Box, Outline, laid_on, unmix
from .tones import BLACK, WHITE, lights_of, to_light, tones_of, white_of

ROLL_OFF = 0.5  # of white's light: brighter results are compressed, and never clip
GRAIN = 0.005  # of white's light: a pixel that differs less from those around it is taken for noise
_ROWS = 64  # at a time, so that a large photograph needs no large gain


class Strip(NamedTuple):
    """What any change of light needs to know of a box of the photograph, as rows of values."""

    box: Box
    shares: Array  # of each value's light, which the change takes
    smooth: Array  # the light without its grain


def paint(
    image: Array,
    parts: Decomposition,
    shading: Array,
    strength: float,
    on: Iterable[Strip] | None = None,
) -> None:
    """Give an sRGB image this shading, in place: `on` these strips, or else on the head."""
    gain = resize(shading, parts.shading.shape) / parts.shading
    if strength != 1:
        gain **= np.float32(strength)
    on = strips(head_outline(image.copy(), parts)) if on is None else on
    multiply(image, gain, parts.frame, on)


def multiply(image: Array, gain: Array, frame: Frame, on: Iterable[Strip]) -> None:
    """Multiply the person's light in an sRGB image by an RGB gain over `frame`, in place.

    The image is grey or RGB, and float32 or unsigned. Beyond the frame, its edge's gain holds.
    """
    changes, rows = (gain if image.ndim == 3 else gain @ LUMA) - 1, image.reshape(len(image), -1)
    white, rounding = white_of(image), 0.5 * (image.dtype.kind == "u")
    settings = np.array([white, rounding, ROLL_OFF * WHITE, GRAIN * WHITE], np.float32)
    for box, shares, smooth in on:
        change = laid_on(changes, frame, box, cv2.BORDER_REPLICATE).reshape(shares.shape)
        change *= shares
        _multiply(rows[box[1] :], box[0] * image[0, 0].size, smooth, change, settings)


def strips(outline: Outline) -> Iterator[Strip]:
    for box in _boxes(outline):
        left, top, width, height = box
        above = min(top, 2)  # rows that the blur needs
        around = to_light(outline.photo[top - above : top + height + 2, left : left + width])
        _, shares = unmix(around[above:][:height], outline, box)
        smooth = cv2.GaussianBlur(around, (5, 5), 0)[above:][:height]
        yield Strip(box, shares.reshape(height, -1), smooth.reshape(height, -1))


def _boxes(outline: Outline) -> Iterator[Box]:
    """Boxes of the photograph that cover the person, and little else."""
    frame, size, (rows, columns) = outline.frame, len(outline.rough), outline.photo.shape[:2]
    edges = cv2.findContours(
        (outline.rough > 0).view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE
    )
    points = np.vstack([np.empty((0, 1, 2)), *edges[0]])[:, 0]
    x, y = apply(cv2.invertAffineTransform(frame.matrix(size)), points).T
    margin = 2 * frame.side / size + 2
    for top in range(0, rows, _ROWS):
        if len(near := x[abs(y - top - _ROWS / 2) < _ROWS / 2 + margin]):
            left, right = max(int(near.min() - margin), 0), min(int(near.max() + margin), columns)
            if left < right:
                yield left, top, right - left, min(_ROWS, rows - top)


@compiled(fastmath=True)
def _multiply(rows: Array, first: int, smooth: Array, changes: Array, settings: Array) -> None:
    """Each value's light times one plus its change. A float above white stays so in proportion.

    Light that is added follows the photograph without its grain, which a lifted shadow would show.
    """
    zero, (white, rounding, roll_off, grain) = np.float32(0), settings
    for row in range(len(changes)):
        values, change = rows[row, first : first + changes.shape[1]], changes[row]
        lights = lights_of(values, white)
        for k in range(len(lights)):
            old, noise = lights[k], lights[k] - smooth[row, k]
            hidden = np.float32(BLACK) - noise * grain * grain / (grain * grain + noise * noise)
            light, knee = old + old * change[k] + hidden * max(change[k], zero), max(old, roll_off)
            excess, room = max(light - knee, zero), np.float32(WHITE + 1e-3) - knee
            lights[k] = light - excess * excess / (excess + room)
        tones = tones_of(lights)
        for k in range(len(tones)):
            value = np.float32(values[k])
            values[k] = tones[k] * max(value, white) + rounding if change[k] else value
