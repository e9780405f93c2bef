"""A camera's tone curve: sRGB, with the shoulder on which photographs compress their highlights.

Without the shoulder, bright skin would turn grey when it is shaded, and clip when it is lit.
"""

import numpy as np

from ...core.compiled import compiled

WHITE = 1.6  # the amount of light that a photograph shows as white
BLACK = 0.002  # what it may hide in its black: a gain above 1 lifts this much too
KNEE = 0.5  # up to here the curve is plain sRGB
ROOM = 1 / (1 / (1 - KNEE) - 1 / (WHITE - KNEE))

# Polynomials in a root stand for sRGB's powers, since a processor takes them many values at a time.
_F, _ROOTS = np.float32, np.linspace(0.23, 1, 99)
_DECODE, _ENCODE = (
    tuple(np.polyfit(_ROOTS, _ROOTS**power, 6).astype(_F)) for power in (0.8, 5 / 3)
)


def white_of(image: np.ndarray) -> np.float32:
    return _F(np.iinfo(image.dtype).max if image.dtype.kind == "u" else 1)


def to_light(image: np.ndarray) -> np.ndarray:
    """Amounts of light, from 0 to `WHITE`, of a photograph's values."""
    return lights_of(image.ravel(), white_of(image)).reshape(image.shape)


def to_tones(light: np.ndarray) -> np.ndarray:
    """The reverse of `to_light`."""
    return tones_of(light.astype(_F).ravel()).reshape(light.shape)


@compiled(fastmath=True)
def lights_of(values: np.ndarray, white: np.float32) -> np.ndarray:
    lights = np.empty(len(values), _F)
    for k in range(len(values)):
        tone = min(_F(values[k]) * (_F(1) / white), _F(1))
        base = (tone + _F(0.055)) * _F(1 / 1.055)
        curved = base * base * _polynomial(_DECODE, np.sqrt(base))
        linear = curved if tone > _F(0.04045) else tone * _F(1 / 12.92)
        excess = max(linear - _F(KNEE), _F(0))
        lights[k] = linear + excess * excess / (_F(ROOM) - excess)
    return lights


@compiled(fastmath=True)
def tones_of(lights: np.ndarray) -> np.ndarray:
    tones = np.empty(len(lights), _F)
    for k in range(len(lights)):
        excess = max(lights[k] - _F(KNEE), _F(0))
        linear = max(lights[k] - excess * excess / (_F(ROOM) + excess), _F(0))
        curved = _F(1.055) * _polynomial(_ENCODE, np.sqrt(np.sqrt(linear))) - _F(0.055)
        tones[k] = min(curved, _F(1)) if linear > _F(0.04045 / 12.92) else linear * _F(12.92)
    return tones


@compiled(fastmath=True)
def _polynomial(terms: tuple, x: np.float32) -> np.float32:
    a, b, c, d, e, f, g = terms
    return (((((a * x + b) * x + c) * x + d) * x + e) * x + f) * x + g
