"""Other people beside a head, who must keep their light."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from ...core.smoothing import ramp
from ...core.warps import apply, resize
from ..finding.detection import faces_in
from ..finding.frames import Frame
from .head_maps import COARSE
from .outline import Outline

HANDOVER = 3  # centimetres of difference in distance, either way, over which one head takes over
_DISPUTED = 5  # the same, within which the photograph's edges decide whose a place is
FACE, _RIM = 25, 0.35  # a face's frame: its side in centimetres, and the head's radius in sides
_BELOW = 0.6  # of a distance downward counts, since a body is below its face
_SEARCHED = 1.35  # of the head's frame, so that a face at its edge is seen whole
_APART = 0.4  # of a face's frame: a nearer candidate is the face itself
_NOBODY = np.array([0, 255, 0], np.uint8)  # for the wall, so that no flood crosses it
_SURE = 0.5  # the detector's logit; a hand or a knot of hair scores less


def neighbours(photo: np.ndarray, frame: Frame, face: Frame) -> list[Frame]:
    """The other faces in or near a head's frame, and to either side if the photograph goes on."""
    beside = [x for x in (frame.x - frame.side, frame.x + frame.side) if 0 < x < photo.shape[1]]
    views = [frame._replace(x=x, side=_SEARCHED * frame.side) for x in (frame.x, *beside)]
    frames = [other for view in views for other, logit in faces_in(photo, view) if logit > _SURE]
    return [other for other in frames if math.dist(other[:2], face[:2]) > _APART * face.side]


def shared(outline: Outline, face: Frame, others: list[Frame]) -> Outline:
    """A face's outline, with a change that fades out where another face is nearer."""
    if not others:
        return outline
    share = ramp(lead_of(outline.frame, face, others), -HANDOVER, HANDOVER)
    return outline._replace(reach=outline.reach * resize(share, outline.reach.shape))


def others_in(picture: np.ndarray, people: np.ndarray, lead: np.ndarray) -> np.ndarray:
    """The mask of the neighbours in an 8-bit picture, parted from the person along its edges."""
    lead = resize(lead, picture.shape)
    seeds = (people * ((lead > _DISPUTED) + 2 * (lead < -_DISPUTED))).astype(np.int32)
    walled = np.where(people[..., None], picture, _NOBODY)
    return cv2.dilate(np.uint8(cv2.watershed(walled, seeds) == 2), None) > 0


def lead_of(frame: Frame, face: Frame, others: Sequence[Frame]) -> np.ndarray:
    """How many centimetres nearer each place of a frame is to a face than to any other."""
    down, across = np.indices((COARSE, COARSE), np.float32)

    def distance(to: Frame) -> np.ndarray:
        """From the rim of that face, so that a larger head has more room."""
        x, y = apply(frame.matrix(COARSE), np.array(to[:2])).tolist()
        steps = np.hypot(across - x, np.maximum(y - down, _BELOW * (down - y)))
        pixels = steps * float(frame.side / COARSE) - _RIM * float(to.side)
        return pixels * float(FACE / face.side)

    return np.min([distance(one) for one in others], axis=0) - distance(face)
