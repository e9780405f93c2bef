"""How well a face is lit, after ISO/IEC 29794-5.

The definitions are those of the standard's reference implementation, OFIQ. Our landmarks and our
outline of the face are not its, so the numbers are alike and not the same.
"""

import math
from typing import NamedTuple

import cv2
import numpy as np

from ..core.arrays import to_float
from ..core.colour import to_linear
from ..core.warps import apply, part_to_warp
from .finding.frames import Frame, roll_between
from .finding.landmarks import eye_centres

_REC_709 = np.array([0.2126, 0.7152, 0.0722], np.float32)
_INNER_LIPS = [13, 14]
# Every face is measured at one size, since two small histograms overlap less than two large ones.
_EYE_DISTANCE, _SIZE = 113, 616  # pixels
_CHEEK = round(0.3 * _EYE_DISTANCE)
_DARKEST, _BRIGHTEST = 25, 247  # of 255


class LightQuality(NamedTuple):
    uniformity: float  # 100 if the cheeks are alike, 0 if they share no tone; NaN if one is cut off
    underexposed: float  # shares of the face
    overexposed: float


def light_quality(photo: np.ndarray, landmarks: np.ndarray) -> LightQuality:
    """The measures of the face with these landmarks (468, 2), in an sRGB photograph."""
    eyes = eye_centres(landmarks)
    side = math.dist(*eyes) * _SIZE / _EYE_DISTANCE
    x, y = eyes.mean(0)
    to_level = Frame(x, y, side, roll_between(*eyes)).matrix(_SIZE)
    points = apply(to_level, landmarks)
    # Only the face is cut out, with room for the cheeks' squares.
    corner = np.floor(points.min(0)) - _CHEEK
    points, to_level[:, 2] = points - corner, to_level[:, 2] - corner
    columns, rows = np.ceil(points.max(0)).astype(int) + _CHEEK
    luminance, inside = _luminance(photo, to_level, (int(rows), int(columns)))

    face = np.zeros(inside.shape, np.uint8)
    cv2.fillConvexPoly(face, cv2.convexHull(np.rint(points).astype(np.int32)), 1)
    tones = luminance[inside & (face > 0)]
    dark, bright = np.mean(tones <= _DARKEST), np.mean(tones >= _BRIGHTEST)
    left, right = (luminance[cheek][inside[cheek]] for cheek in _cheeks(points))
    return LightQuality(100 * _overlap(left, right) ** 0.3, float(dark), float(bright))


def _luminance(
    photo: np.ndarray, matrix: np.ndarray, shape: tuple[int, int]
) -> tuple[np.ndarray, np.ndarray]:
    """Linear luminance in 0..255 through a map, and where that lies within the photograph."""
    part, matrix = part_to_warp(photo, matrix, shape)
    warped = cv2.warpAffine(part, matrix, shape[::-1], borderMode=cv2.BORDER_REPLICATE)
    ones = np.ones(part.shape[:2], np.uint8)
    inside = cv2.warpAffine(ones, matrix, shape[::-1], flags=cv2.INTER_NEAREST) > 0
    linear = to_linear(np.minimum(to_float(warped, 1), 1))
    luminance = linear @ _REC_709 if linear.ndim == 3 else linear
    return np.rint(255 * luminance).astype(np.uint8), inside


def _cheeks(points: np.ndarray) -> list[tuple[slice, slice]]:
    """Squares that run outward from the eyes' centres, from halfway down to the mouth."""
    eyes = eye_centres(points)
    drop = math.dist(eyes.mean(0), points[_INNER_LIPS].mean(0)) / 2
    top = round(eyes[0, 1] + drop)
    starts = round(eyes[0, 0]) - _CHEEK + 1, round(eyes[1, 0])
    return [(slice(top, top + _CHEEK), slice(start, start + _CHEEK)) for start in starts]


def _overlap(first: np.ndarray, second: np.ndarray) -> float:
    """Of two normalised histograms."""
    if not (first.size and second.size):
        return math.nan
    shares = [np.bincount(tones, minlength=256) / tones.size for tones in (first, second)]
    return float(np.minimum(*shares).sum())
