"""The second stage: a head's shading under any light.

It is sharp only where the person has the model's relief. On hair, hands and clothes, whose shapes
the model does not know, it is continued smoothly into that of a plain bust.
"""

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from ...core.directions import unit
from ...core.filters import blur
from ...core.smoothing import three_channels
from ...core.warps import resize
from ...shading.lighting import LUMA, Lighting, illuminate
from ...shading.poses import Pose
from ...shading.surfaces import Surface
from .head_maps import CM, SIDE

DEEPER = 1.25  # a fit is flatter than the face, so its nose and brows would cast too little shadow
SCATTER = 0.17  # centimetres: light travels under the skin, and the fit is no more exact
BROAD = 1.2  # centimetres: the finest shading that is put on what is not skin
ROOM = 0.025  # of the lamps' light, which returns from the body, in the skin's colour
SHEEN = 0.09  # the light in the middle of a highlight, whatever the skin's tone
MILD = 0.8  # a logarithm: the most old light that is taken out of what is not skin
_UNDER_HAIR = 0.3  # the model's weight in the broad shading, where the person does not show it
_OTHER_WEIGHT = 0.2  # of what hair and clothes show of the old light, against skin
_BUST_WEIGHT, _WRAP = 0.04, 2.5  # against the skin nearby; and how little light wraps around it
_DARKEST_TONE = 0.08  # skin that seems darker is underexposed, and its highlights are too

# Normals for hair and clothes: a dome above the chin, which flattens into a chest.
_DOWN, _ACROSS = (np.indices((40, 40)) - 19.5) * SIDE / 40
_RADIUS, _UPWARD = np.interp(_DOWN, [5, 15], [11, 30]), np.maximum(-_DOWN / 20, 0.15)
_BUST = unit(np.dstack([_ACROSS / _RADIUS, _UPWARD, np.ones_like(_DOWN)]))


class Figure(NamedTuple):
    """What light falls on: a head that is upright in its frame, as images of `SIZE` x `SIZE`."""

    surface: Surface
    openness: np.ndarray  # the share of a diffuse fill that reaches each place
    relief: np.ndarray  # a weight: where the person has the surface's shape
    tone: np.ndarray  # the linear RGB of well-lit bare skin
    roll: float  # degrees by which the frame is turned in the photograph


def shading_of(figure: Figure, lighting: Lighting, gloss: float = 1) -> np.ndarray:
    """What multiplies the albedo under this light: linear RGB, (SIZE, SIZE, 3)."""
    in_frame = replace(lighting, directions=upright_lamps(figure, lighting))
    surface = replace(figure.surface, height=DEEPER * figure.surface.height)
    lamps = illuminate(surface, in_frame, gloss * sheen_of(figure))
    strength, openness = lighting.colours.sum(0), three_channels(figure.openness)
    fill = lighting.fill + ROOM * strength * _hue(figure)
    sharp = blur(lamps + cv2.transform(openness, np.diag(fill)), SCATTER * CM)

    wrapped = ((1.0001 + _BUST @ in_frame.directions.T) / 2) ** _WRAP
    bust = np.float32(wrapped @ lighting.colours + lighting.fill + ROOM * strength)
    relief = three_channels(figure.relief)
    known = three_channels(figure.relief + _UNDER_HAIR * np.float32(surface.mask))
    near, weight = (_broadly(one, BROAD) for one in (sharp * known, known))
    broad = resize((near + _BUST_WEIGHT * bust) / (weight + _BUST_WEIGHT), sharp.shape)
    return broad + relief * (sharp - broad)


def broad_off_skin(logarithms: np.ndarray, skin: np.ndarray, person: np.ndarray) -> np.ndarray:
    """A gain's logarithms (3, H, W), made smooth, mild and white where the weight `skin` is 0.

    There a photograph cannot tell a shadow from a dark lapel, or a lamp's tint from blonde hair.
    """
    weight = (skin + _OTHER_WEIGHT) * person + 1e-4
    mild = weight * resize(logarithms[1], skin.shape).clip(-MILD, MILD)
    broad = resize(_broadly(mild, 2 * BROAD) / _broadly(weight, 2 * BROAD), logarithms[1].shape)
    return broad + resize(skin, broad.shape) * (logarithms - broad)


def upright_lamps(figure: Figure, lighting: Lighting) -> np.ndarray:
    return lighting.directions @ Pose(roll=figure.roll).rotation


def sheen_of(figure: Figure) -> np.ndarray:
    """A highlight is white and equally bright on any skin, so it is relative to the skin's tone."""
    return SHEEN / max(float(figure.tone @ LUMA), _DARKEST_TONE) / _hue(figure)


def _hue(figure: Figure) -> np.ndarray:
    return np.maximum(figure.tone / (figure.tone @ LUMA), 0.4)


def _broadly(image: np.ndarray, centimetres: float) -> np.ndarray:
    return blur(resize(image, _BUST.shape), centimetres * len(_BUST) / SIDE)
