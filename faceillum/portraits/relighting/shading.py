"""The second stage: a head's shading under any light.

It is sharp only where the person has the model's relief. On hair, hands and clothes, whose shapes
the model does not know, it is continued smoothly.
"""

from dataclasses import replace
from typing import NamedTuple

import cv2
import numpy as np

from ...core.filters import blur
from ...core.smoothing import spread, three_channels
from ...shading.lighting import LUMA, Lighting, illuminate
from ...shading.poses import Pose
from ...shading.surfaces import Surface
from .head_maps import CM

DEEPER = 1.25  # a fit is flatter than the face, so its nose and brows would cast too little shadow
SCATTER = 0.17  # centimetres: light travels under the skin, and the fit is no more exact
BROAD = 1.2  # centimetres: the finest shading that is put on what is not skin
ROOM = 0.025  # of the lamps' light, which returns from the body, in the skin's colour
SHEEN = 0.09  # the light in the middle of a highlight, whatever the skin's tone
_UNDER_HAIR = 0.3  # the model's weight in that continuation, where the person does not show it
_DARKEST_TONE = 0.08  # skin that seems darker is underexposed, and its highlights are too


class Figure(NamedTuple):
    """What light falls on: a head that is upright in its frame, as images of `SIZE` x `SIZE`."""

    surface: Surface
    openness: np.ndarray  # the share of a diffuse fill that reaches each place
    relief: np.ndarray  # a weight: where the person has the surface's shape
    tone: np.ndarray  # the linear RGB of well-lit bare skin
    roll: float  # degrees by which the frame is turned in the photograph


def shading_of(figure: Figure, lighting: Lighting, gloss: float = 1) -> np.ndarray:
    """What multiplies the albedo under this light: linear RGB, (SIZE, SIZE, 3)."""
    in_frame = replace(lighting, directions=lighting.directions @ Pose(roll=figure.roll).rotation)
    level = float(figure.tone @ LUMA)
    hue = np.maximum(figure.tone / level, 0.4)
    surface = replace(figure.surface, height=DEEPER * figure.surface.height)
    lamps = illuminate(surface, in_frame, gloss * SHEEN / max(level, _DARKEST_TONE) / hue)
    fill = cv2.transform(
        three_channels(figure.openness),
        np.diag(lighting.fill + ROOM * hue * lighting.colours.sum(0)),
    )
    sharp = blur(lamps + fill, SCATTER * CM)
    broad = spread(
        sharp, figure.relief + _UNDER_HAIR * np.asarray(surface.mask, np.float32), BROAD * CM
    )
    return broad + three_channels(figure.relief) * (sharp - broad)
