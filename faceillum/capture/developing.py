"""From a photograph's stored values to the light of one white lamp."""

import numpy as np

from ..core.arrays import to_float
from ..core.colour import to_linear
from ..stereo.photographs import CLIPPED

_TOP = 65535
Maybe = np.ndarray | None


def to_light(image: np.ndarray, encoding: str) -> np.ndarray:
    """Linear float32 values of checked ones in the encoding "linear" or "srgb"."""
    if encoding == "linear":
        return to_float(image, 1)
    if image.dtype == np.float32:
        return to_linear(image)
    levels = np.arange(np.iinfo(image.dtype).max + 1, dtype=image.dtype)
    return to_linear(levels[None])[0][image]


def developed(image: np.ndarray, encoding: str, room: Maybe, balance: np.ndarray) -> np.ndarray:
    """Linear values under a white lamp alone. What was clipped stays white, to be recognised."""
    if encoding == "linear" and room is None and (balance == 1).all():
        return image
    values = to_light(image, encoding)
    clipped = values > CLIPPED
    values = values - (0 if room is None else room)
    values *= balance.astype(np.float32) if image.ndim == 3 else float(1 / np.mean(1 / balance))
    np.maximum(values, 0, out=values)
    if image.dtype == np.float32:
        return values
    values[clipped] = 1
    values *= _TOP
    return np.rint(values, out=values).astype(np.uint16)
