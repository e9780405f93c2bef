"""Other faces beside a head. The person's mask takes them in, and they must keep their light."""

import math

import numpy as np

from ...core.smoothing import ramp
from ..finding.detection import faces_in
from ..finding.frames import Frame
from .stage import SIDE, SIZE

_SEARCHED = 1.35  # of the window's side, so that a face at its edge is seen whole
_APART = 0.4  # of a face's frame: a nearer candidate is the face itself
_SURE = 0.5  # the detector's logit; a hand or a knot of hair scores less
_HANDOVER = 3  # centimetres of difference in distance, either way, over which one head takes over


def neighbours(photo: np.ndarray, window: Frame, face: Frame) -> list[Frame]:
    """The frames of the faces in or near a window, other than its own."""
    found = faces_in(photo, window._replace(side=_SEARCHED * window.side, roll=face.roll))
    frames = [frame for frame, logit in found if logit > _SURE]
    return [frame for frame in frames if math.dist(frame[:2], face[:2]) > _APART * face.side]


def territory(window: Frame, face: Frame, others: list[Frame]) -> np.ndarray:
    """A face's share of each pixel of its stage: what is nearer to another face is that one's."""
    offsets = (np.arange(SIZE, dtype=np.float32) + 0.5) / SIZE - 0.5
    x, y = window.x + offsets * window.side, window.y + offsets[:, None] * window.side

    def distance(frame: Frame) -> np.ndarray:
        """In centimetres, by that face's own size."""
        return np.hypot(x - frame.x, y - frame.y) * (face.side / frame.side * SIDE / window.side)

    share = np.ones((SIZE, SIZE), np.float32)
    for other in others:
        if math.dist(face[:2], other[:2]) < window.side + other.side:
            nearer = ramp(distance(other) - distance(face), -_HANDOVER, _HANDOVER)
            np.minimum(share, nearer, out=share)
    return share
