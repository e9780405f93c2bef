"""Other faces beside a head, which must keep their light."""

import math

import numpy as np

from ...core.smoothing import ramp
from ...core.warps import apply, resize
from ..finding.detection import faces_in
from ..finding.frames import Frame
from .head_maps import COARSE, FINE, SIDE

HANDOVER = 3  # centimetres of difference in distance, either way, over which one head takes over
_SEARCHED = 1.35  # of the frame's side, so that a face at its edge is seen whole
_APART = 0.4  # of a face's frame: a nearer candidate is the face itself
_SURE = 0.5  # the detector's logit; a hand or a knot of hair scores less


def neighbours(photo: np.ndarray, frame: Frame, face: Frame) -> list[Frame]:
    """The other faces in or near a head's frame."""
    found = faces_in(photo, frame._replace(side=_SEARCHED * frame.side))
    frames = [other for other, logit in found if logit > _SURE]
    return [other for other in frames if math.dist(other[:2], face[:2]) > _APART * face.side]


def territory(frame: Frame, face: Frame, others: list[Frame]) -> np.ndarray | float:
    """A face's share of each pixel of its frame: what is nearer to another face is that one's."""
    near = [one for one in others if math.dist(face[:2], one[:2]) < frame.side + one.side]
    if not near:
        return 1.0
    down, across = np.indices((COARSE, COARSE), np.float32)

    def distance(to: Frame) -> np.ndarray:
        """In centimetres, by that face's own size."""
        x, y = apply(frame.matrix(COARSE), np.array(to[:2])).tolist()
        return np.hypot(across - x, down - y) * float(face.side / to.side * SIDE / COARSE)

    lead = np.min([distance(one) for one in near], axis=0) - distance(face)
    return resize(ramp(lead, -HANDOVER, HANDOVER), (FINE, FINE))
