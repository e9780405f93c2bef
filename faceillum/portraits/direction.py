"""Reading the `portrait_light.npz` that release 0.2's `faceillum refit` wrote.

A portrait's own `light` needs none of this: it comes from `decompose`.
"""

import zipfile
from pathlib import Path
from typing import Self

import numpy as np

from ..aligned.learned import Coefficients, read_coefficients
from ..aligned.light_features import SHAPE, read_light
from ..core.colour import to_linear
from ..core.warps import resize

_VIEW_SCALE = 4  # brings the camera's place to the spread of the network's other inputs


class PortraitLight:
    """A network of `LightEstimator`'s kind, which reads unwrapped faces."""

    def __init__(self, coefficients: Coefficients) -> None:
        self.coefficients = coefficients

    @classmethod
    def load(cls, path: str | Path) -> Self:
        file = Path(path).expanduser()
        try:
            model = cls(read_coefficients(file))
            model.estimate(np.ones(SHAPE, np.float32), np.eye(3))
        except (ValueError, TypeError, KeyError, EOFError, IsADirectoryError, zipfile.BadZipFile):
            raise ValueError(f"{file} does not hold a PortraitLight's coefficients") from None
        return model

    def estimate(self, face: np.ndarray, rotation: np.ndarray) -> tuple[np.ndarray, float]:
        """The light in the camera's frame, and its directionality.

        `face` is `portrait.align()`, and `rotation` is `portrait.placement.rotation`.
        """
        linear = to_linear(resize(face, SHAPE))
        light, share = read_light(self.coefficients, linear, _VIEW_SCALE * rotation[2, :2])
        return rotation @ light, share
