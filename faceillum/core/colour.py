"""sRGB values, as photographs store them, and the linear values in which light adds."""

import numpy as np

from .arrays import to_float

_KNEE = 0.04045  # sRGB is a straight line below this value


def to_linear(image: np.ndarray) -> np.ndarray:
    """Linear float32 values of an sRGB image."""
    values = np.maximum(to_float(image), 0)
    return np.where(values <= _KNEE, values / 12.92, ((values + 0.055) / 1.055) ** 2.4)


def to_srgb(linear: np.ndarray) -> np.ndarray:
    """sRGB values of linear ones, which are clipped to 0..1."""
    values = np.clip(linear, 0, 1, dtype=np.float32)
    return np.where(values <= _KNEE / 12.92, values * 12.92, 1.055 * values ** (1 / 2.4) - 0.055)
