"""The main light on a fitted head (notebook 06)."""

import numpy as np

from ..aligned.illuminant import LightEstimator


def main_light(face: np.ndarray, rotation: np.ndarray) -> tuple[np.ndarray, float]:
    """An unwrapped face's light in the camera's frame, and its directionality."""
    light, share = LightEstimator().estimate(face)
    return rotation @ light, share
