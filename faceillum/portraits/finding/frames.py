"""Square parts of a photograph, cut out and toned as the networks expect them."""

import math
from typing import NamedTuple

import cv2
import numpy as np

from ...core.warps import part_to_warp, resize

Pyramid = list[np.ndarray]  # a photograph, and any number of its halvings

_COARSEST = 520  # pixels: from a copy no longer than this, any cut is quick
_SAME_PLACE = 0.3  # of the larger frame's side
_WHITE = 0.9  # where a frame's highlights are put
_DARKEST_MEAN = 0.3  # a darker frame has its shadows lifted
_STRONGEST_LIFT = 0.4  # the smallest exponent for that: a smaller one only shows noise


class Frame(NamedTuple):
    """A square in a photograph's pixels, turned clockwise by `roll` degrees."""

    x: float
    y: float
    side: float
    roll: float = 0.0
    mirrored: bool = False

    def matrix(self, size: int) -> np.ndarray:
        """The map (2 x 3) from the photograph to the frame, cut out at `size` pixels."""
        turn, scale = math.radians(self.roll), size / self.side
        cos, sin = scale * math.cos(turn), scale * math.sin(turn)
        rows = [(-cos, -sin) if self.mirrored else (cos, sin), (-sin, cos)]
        return np.array([(a, b, (size - 1) / 2 - a * self.x - b * self.y) for a, b in rows])

    def scaled(self, factor: float) -> "Frame":
        """The same frame in a copy of the photograph that is `factor` times as large."""
        x, y = (self.x + 0.5) * factor - 0.5, (self.y + 0.5) * factor - 0.5
        return self._replace(x=x, y=y, side=self.side * factor)

    def is_at(self, other: "Frame") -> bool:
        """Whether two frames are near enough to hold the same face."""
        distance = math.dist((self.x, self.y), (other.x, other.y))
        return distance < _SAME_PLACE * max(self.side, other.side)

    def cut(self, photo: np.ndarray, size: int, judged: float = 1.0) -> np.ndarray:
        """Float32 RGB in 0..1, whatever the exposure, which is `judged` on this middle share."""
        part, matrix = part_to_warp(photo, self.matrix(size), (size, size))
        image = cv2.warpAffine(part, matrix, (size, size), borderMode=cv2.BORDER_REPLICATE)
        margin = round(size * (1 - judged) / 2)
        middle = image[margin : size - margin : 4, margin : size - margin : 4].ravel()
        rank = int(0.98 * len(middle))
        highlight = max(float(np.partition(middle, rank)[rank]), 0.02 * float(middle.max()), 1e-20)
        is_bytes = image.dtype == np.uint8  # then only its 256 levels are toned
        toned = np.arange(256, dtype=np.float32) if is_bytes else image.astype(np.float32)
        toned *= _WHITE / highlight
        np.minimum(toned, 1, out=toned)
        mean = max(float(middle.mean()) * _WHITE / highlight, 1e-3)
        if mean < _DARKEST_MEAN:
            toned **= max(math.log(_DARKEST_MEAN) / math.log(mean), _STRONGEST_LIFT)
        toned = cv2.LUT(image, toned) if is_bytes else toned
        return toned if toned.ndim == 3 else cv2.cvtColor(toned, cv2.COLOR_GRAY2RGB)

    def cut_from(self, pyramid: Pyramid, size: int, judged: float = 1.0) -> np.ndarray:
        """The same, from the smallest copy that has all the detail that it needs."""
        level = min(int(math.log2(max(self.side / size, 1))), len(pyramid) - 1)
        return self.scaled(0.5**level).cut(pyramid[level], size, judged)


def pyramid_of(photo: np.ndarray) -> Pyramid:
    rows, columns = (length // 2 for length in photo.shape[:2])
    if max(photo.shape) <= _COARSEST or not rows * columns:
        return [photo]
    return [photo, *pyramid_of(resize(photo[: 2 * rows, : 2 * columns], (rows, columns)))]


def roll_between(left: np.ndarray, right: np.ndarray) -> float:
    """The clockwise tilt, in degrees, of the line from the eye on a face's left to the other."""
    return math.degrees(math.atan2(right[1] - left[1], right[0] - left[0]))
