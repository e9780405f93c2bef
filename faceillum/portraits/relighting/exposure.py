"""A camera exposes for the face, so a light of strength 1 leaves its lit side as bright as it was.

A lamp at 70 degrees meets most of a face at a slant, and must be stronger than a frontal one.
"""

import numpy as np

from ...shading.lighting import LUMA, Lamps, Lighting, highlights
from ...shading.rendering import render
from ...shading.surfaces import Surface
from .decomposition import Decomposition
from .head_maps import CM, DOWN, FINE, SIZE
from .shading import DEEPER, ROOM, sheen_of, upright_lamps

LIT = 0.88  # the share of a face that is darker than its lit side
MOST = 4  # times its strength, for a light that hardly reaches the face
_STEP = 4  # pixels between the places that are measured
# The face, in centimetres: its middle below the frame's top, half its height, and its depth.
_MIDDLE, _HALF, _DEPTH = 17.5, 7.5, 4


def exposed(parts: Decomposition, lighting: Lighting) -> Lighting:
    """The light, scaled for this face: as a whole, or lamp by lamp, so that lamps still add."""
    figure, some = parts.figure, np.s_[::_STEP, ::_STEP]
    face = (figure.surface.height > -_DEPTH * CM) & (abs(DOWN - _MIDDLE) < _HALF)
    skin = (face * figure.relief)[some]
    skin = skin >= skin.max() / 2
    fine = np.s_[:: _STEP * FINE // SIZE, :: _STEP * FINE // SIZE]
    albedo, old = (one[fine][skin] @ LUMA for one in (parts.albedo, parts.shading))

    toward, each_lamp = upright_lamps(figure, lighting), isinstance(lighting, Lamps)
    if each_lamp:  # one behind the head gives a rim, and is not meant to light the face
        toward[:, 2] = abs(toward[:, 2])
    normals, height = figure.surface.normals[some], DEEPER / _STEP * figure.surface.height[some]
    images = render(Surface(np.ones_like(height), normals, height), toward)[:, skin]
    images += sheen_of(figure) @ LUMA * highlights(normals[skin].T, toward, images) + ROOM
    fill = lighting.fill @ LUMA
    if each_lamp:
        ambient = fill / lighting.colours.max()
        new, wanted = images + ambient, 1 + ambient
    else:
        new, wanted = lighting.colours @ LUMA @ images + fill, lighting.strength
    gains = np.minimum(wanted * _lit_side(albedo * old) / _lit_side(albedo * new), MOST)
    return lighting.scaled(gains)


def _lit_side(light: np.ndarray) -> np.ndarray:
    return np.sort(light)[..., int(LIT * light.shape[-1])] + 1e-9
