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
    """The grey image of `shape` that a similarity (2 x 3) makes of a photograph."""
    part, matrix = part_to_warp(photo, matrix, shape)
    return cv2.warpAffine(to_gray(part), matrix, shape[::-1], borderMode=cv2.BORDER_REPLICATE)


def part_to_warp(
    photo: np.ndarray, matrix: np.ndarray, shape: tuple[int, int]
) -> tuple[np.ndarray, np.ndarray]:
    """The part of a photograph that a similarity takes into `shape`, and the map from that part.

    The part is averaged down to about the result's scale, so that sampling it does not alias.
    """
    step = max(int(1 / math.hypot(*matrix[0, :2]) + 0.4), 1)
    corners = np.array([[0, 0], [shape[1], 0], [0, shape[0]], shape[::-1]])
    reach = apply(cv2.invertAffineTransform(matrix), corners)
    size = np.array(photo.shape[1::-1])
    start = np.clip(reach.min(0).astype(int) - step, 0, np.maximum(size - step, 0))
    stop = np.minimum(reach.max(0).astype(int) + 2 * step + 1, size)
    (left, top), (columns, rows) = start, np.maximum((stop - start) // step, 1)
    part = resize(photo[top : top + rows * step, left : left + columns * step], (rows, columns))
    to_photo = [[step, 0, left + (step - 1) / 2], [0, step, top + (step - 1) / 2], [0, 0, 1]]
    return part, matrix @ to_photo


def apply(matrix: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Points (x, y) through an affine map."""
    return points @ matrix[:, :2].T + matrix[:, 2]


def zoom(matrix: np.ndarray, shrink: float, margin: float = 0) -> np.ndarray:
    """The map to the same frame shrunk, with a margin (in shrunk pixels) around it."""
    return np.c_[matrix[:, :2], matrix[:, 2] + 0.5] / shrink + [0, 0, margin - 0.5]


def sample(image: np.ndarray, places: np.ndarray) -> np.ndarray:
    """The image's values at places (H, W, 2) given as (x, y)."""
    return cv2.remap(image, places, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
