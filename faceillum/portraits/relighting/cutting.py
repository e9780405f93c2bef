"""What a frame shows of a photograph."""

import cv2
import numpy as np

from ...core.arrays import to_float
from ...core.warps import part_to_warp, resize
from ..finding.frames import Frame
from ..finding.models import PERSON, invoke

_MASK_SIZE = 256


def cut_out(photo: np.ndarray, frame: Frame, size: int, outside: float | None = 0) -> np.ndarray:
    """The frame at `size` pixels, as float32. Outside is a grey level, or else the last pixel."""
    part, matrix = part_to_warp(photo, frame.matrix(size), (size, size))
    mode = cv2.BORDER_REPLICATE if outside is None else cv2.BORDER_CONSTANT
    grey = (outside or 0,) * 3
    return cv2.warpAffine(to_float(part), matrix, (size, size), borderMode=mode, borderValue=grey)


def cut_bytes(photo: np.ndarray, frame: Frame, size: int, outside: float | None = 0) -> np.ndarray:
    """The same as 8-bit RGB."""
    image = cv2.convertScaleAbs(cut_out(photo, frame, size, outside), alpha=255)
    return image if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2RGB)


def in_photo(shape: tuple[int, ...], frame: Frame, size: int) -> np.ndarray:
    """The share of each of the frame's pixels that a photograph of this shape covers."""
    back, steps = cv2.invertAffineTransform(frame.matrix(size)), np.arange(size, dtype=np.float32)
    share = np.ones((size, size), np.float32)
    for (across, down, start), length in zip(back.tolist(), shape[1::-1]):
        place = across * steps + down * steps[:, None] + start + 0.5
        share *= np.clip(np.minimum(place, length - place) * float(size / frame.side) + 0.5, 0, 1)
    return share


def person_mask(photo: np.ndarray, frame: Frame, size: int) -> np.ndarray:
    """MediaPipe's probability of a person, anyone, at each of the frame's pixels."""
    likely = invoke(PERSON, frame.cut(photo, _MASK_SIZE, judged=0.5))[0][..., 0]
    return resize(likely, (size, size))
