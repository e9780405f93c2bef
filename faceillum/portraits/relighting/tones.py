"""A camera's tone curve: sRGB, with the shoulder on which photographs compress their highlights.

Without the shoulder, bright skin would turn grey when it is shaded, and clip when it is lit.
"""

import functools

import cv2
import numpy as np

from ...core.colour import to_linear, to_srgb

WHITE = 1.6  # the amount of light that a photograph shows as white
BLACK = 0.002  # what it may hide in its black: a gain above 1 lifts this much too
KNEE = 0.5  # up to here the curve is plain sRGB
ROOM = 1 / (1 / (1 - KNEE) - 1 / (WHITE - KNEE))


def to_light(image: np.ndarray) -> np.ndarray:
    """Amounts of light, from 0 to `WHITE`, of a photograph's values."""
    if image.dtype == np.uint8:
        return cv2.LUT(image, _byte_table())
    linear = np.minimum(to_linear(image), 1)
    excess = np.maximum(linear - KNEE, 0)
    return linear + excess**2 / (ROOM - excess)


def to_tones(light: np.ndarray) -> np.ndarray:
    """The reverse of `to_light`."""
    excess = np.maximum(light - KNEE, 0)
    return to_srgb(light - excess**2 / (ROOM + excess))


@functools.cache
def _byte_table() -> np.ndarray:
    return to_light(np.linspace(0, 1, 256, dtype=np.float32)[None])
