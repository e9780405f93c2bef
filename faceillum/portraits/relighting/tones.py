"""A camera's tone curve: sRGB, with the shoulder on which photographs compress their highlights.

Without the shoulder, bright skin would turn grey when it is shaded, and clip when it is lit.
"""

import numpy as np

from ...core.colour import to_linear, to_srgb

WHITE = 1.6  # the amount of light that a photograph shows as white
_KNEE = 0.5  # up to here the curve is plain sRGB
_ROOM = 1 / (1 / (1 - _KNEE) - 1 / (WHITE - _KNEE))


def to_light(image: np.ndarray) -> np.ndarray:
    """Amounts of light, from 0 to `WHITE`, of a photograph's values."""
    linear = np.minimum(to_linear(image), 1)
    excess = np.maximum(linear - _KNEE, 0)
    return linear + excess**2 / (_ROOM - excess)


def to_tones(light: np.ndarray) -> np.ndarray:
    """The reverse of `to_light`."""
    excess = np.maximum(light - _KNEE, 0)
    return to_srgb(light - excess**2 / (_ROOM + excess))
