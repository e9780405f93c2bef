"""The aligned face: Yale B's crop, and where its features lie."""

import numpy as np
from numpy.typing import ArrayLike

FACE_SHAPE = (192, 168)
# (x, y) in the crop: the eye on the image's left, the other eye, the nose's base, the mouth.
LANDMARKS = np.array([[34.5, 44.5], [132.5, 44.5], [83.5, 112.5], [83.5, 148.5]])
PIXELS = np.moveaxis(np.indices(FACE_SHAPE, np.float32)[::-1], 0, -1).copy()  # each one's (x, y)


def as_eyes(eyes: ArrayLike, shape: tuple[int, ...] | None = None) -> np.ndarray:
    """Two checked points (x, y), the image's left first, within an image of `shape` if given."""
    points = np.asarray(eyes, float)
    usable = points.shape == (2, 2) and np.isfinite(points).all()
    if not usable or np.linalg.norm(points[1] - points[0]) < 2:
        raise ValueError("eyes must be two distinct points, ((x, y), (x, y)), in pixels")
    if shape and ((points < -0.5).any() or (points > shape[1::-1]).any()):
        size = f"{shape[1]} x {shape[0]}"
        raise ValueError(f"the eyes lie outside the {size} photograph; give (x, y)")
    return points[np.argsort(points @ [1, 1j])]


def eyes_to_crop(eyes: np.ndarray) -> np.ndarray:
    """The similarity (2 x 3) that takes two eyes to the first two `LANDMARKS`."""
    left, right = eyes @ [1, 1j]
    turn = (LANDMARKS[1, 0] - LANDMARKS[0, 0]) / (right - left)
    shift = complex(*LANDMARKS[0]) - turn * left
    return np.array([[turn.real, -turn.imag, shift.real], [turn.imag, turn.real, shift.imag]])
