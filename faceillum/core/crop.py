"""The aligned face: Yale B's crop, and where its features lie."""

import numpy as np
from numpy.typing import ArrayLike

FACE_SHAPE = (192, 168)


# (x, y) in the crop: the eye on the image's left, the other eye, the nose's base, the mouth.
LANDMARKS = np.array([[34.5, 44.5], [132.5, 44.5], [83.5, 112.5], [83.5, 148.5]])


def crop_matrix(eyes: ArrayLike) -> np.ndarray:
    """The similarity (2 x 3) that takes the eyes ((x, y), (x, y)), in either order, to their places in the crop."""
    points = np.asarray(eyes, float)
    if (
        points.shape != (2, 2)
        or not np.isfinite(points).all()
        or np.hypot(*points[1] - points[0]) < 2
    ):
        raise ValueError("eyes must be two distinct points, ((x, y), (x, y)), in pixels")
    left, right = np.sort(points @ [1, 1j])
    turn = (LANDMARKS[1, 0] - LANDMARKS[0, 0]) / (right - left)
    shift = complex(*LANDMARKS[0]) - turn * left
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])
