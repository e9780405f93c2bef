"""The main light on a fitted head (notebook 06).

The network is of `LightEstimator`'s kind. It reads the unwrapped face, knows where the camera is,
and answers in the head's frame; the fitted rotation takes that answer to the camera's.
"""

import numpy as np

from ..aligned.learned import Learned
from ..aligned.light_features import SHAPE, read_light
from ..core.colour import to_linear
from ..core.warps import resize

_VIEW_SCALE = 4  # brings the camera's place to the spread of the network's other inputs


class PortraitLight(Learned):
    """The main light on unwrapped faces."""

    file = "portrait_light.npz"

    def estimate(self, face: np.ndarray, rotation: np.ndarray) -> tuple[np.ndarray, float]:
        """The light in the camera's frame, and its directionality.

        `face` is `portrait.align()`, and `rotation` is `portrait.placement.rotation`.
        """
        linear = to_linear(resize(face, SHAPE))
        light, share = read_light(self.coefficients, linear, viewpoint(rotation))
        return rotation @ light, share


def main_light(face: np.ndarray, rotation: np.ndarray) -> tuple[np.ndarray, float]:
    """`PortraitLight.estimate`, with the shipped coefficients."""
    return PortraitLight().estimate(face, rotation)


def viewpoint(rotation: np.ndarray) -> np.ndarray:
    """The network's further inputs: where the camera is, across and up in the head's frame."""
    return _VIEW_SCALE * rotation[2, :2]
