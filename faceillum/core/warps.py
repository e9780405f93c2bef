"""Resampling: resizing, and maps between frames."""

import math

import cv2
import numpy as np

from .arrays import to_gray


def resize(image: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Resample to (rows, columns), averaging when it shrinks."""
    if image.shape[:2] == shape[:2]:
        return image
    method = cv2.INTER_AREA if shape[0] <= image.shape[0] else cv2.INTER_LINEAR
    return cv2.resize(image, (shape[1], shape[0]), interpolation=method)


def warp(photo: np.ndarray, matrix: np.ndarray, shape: tuple[int, int]) -> np.ndarray:
    """The grey image of `shape` that a similarity (2 x 3) makes of a photograph, averaged where it shrinks."""
    step = int(1 / math.hypot(*matrix[0, :2]) + 0.4)
    if step > 1:
        corners = [[0, shape[1], 0, shape[1]], [0, 0, shape[0], shape[0]], [1, 1, 1, 1]]
        spans = []
        for reach, size in zip(
            (cv2.invertAffineTransform(matrix) @ corners).tolist(), photo.shape[1::-1]
        ):
            low = min(max(int(min(reach)) - step, 0), size - 1)
            spans.append((low, max((min(int(max(reach)) + 2 * step, size) - low) // step, 1)))
        (left, columns), (top, rows) = spans
        photo = resize(
            photo[top : top + rows * step, left : left + columns * step], (rows, columns)
        )
        matrix = matrix @ [
            [step, 0, left + (step - 1) / 2],
            [0, step, top + (step - 1) / 2],
            [0, 0, 1],
        ]
    return cv2.warpAffine(to_gray(photo), matrix, shape[::-1], borderMode=cv2.BORDER_REPLICATE)


def apply(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Points (x, y) through an affine map."""
    return points @ matrix[:, :2].T + matrix[:, 2]


def zoom(matrix: np.ndarray, shrink: float, margin: float = 0) -> np.ndarray:
    """The map to the same frame shrunk, with a margin (in shrunk pixels) around it."""
    return np.c_[matrix[:, :2], matrix[:, 2] + 0.5] / shrink + [0, 0, margin - 0.5]


def sample(image: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The image's values at places (H, W, 2) given as (x, y)."""
    return cv2.remap(image, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
