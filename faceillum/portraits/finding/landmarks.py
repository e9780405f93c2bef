"""MediaPipe's 468 points on a face, as (column, row, height) in a photograph's pixels."""

import cv2
import numpy as np

from ...core.warps import apply
from .frames import Frame, Pyramid, roll_between
from .models import FACE_MESH, invoke

# Numbers of points. Each pair starts on the image's left.
OUTER_EYE_CORNERS, INNER_EYE_CORNERS = [33, 263], [133, 362]
FRAME_MARGIN = 1.5  # the network's frame, in sides of the face's box
_SIZE = 192


def read_landmarks(pyramid: Pyramid, frame: Frame) -> tuple[np.ndarray, float]:
    """The points (468, 3) of the face in a frame, and the logit that there is a face.

    In a mirrored frame, the points on the left and on the right exchange their numbers.
    """
    found, logit = invoke(FACE_MESH, frame.cut_from(pyramid, _SIZE, judged=0.55))
    found = found.reshape(-1, 3)
    places = apply(cv2.invertAffineTransform(frame.matrix(_SIZE)), found[:, :2] - 0.5)
    return np.column_stack([places, -found[:, 2] * frame.side / _SIZE]), logit.item()


def frame_around(points: np.ndarray) -> Frame:
    """The frame in which the network reads these points best: around them, with the eyes level."""
    roll = roll_between(*points[OUTER_EYE_CORNERS])
    to_level = Frame(0, 0, 1, roll).matrix(1)[:, :2]
    level = to_level @ points[:, :2].T
    low, high = level.min(1), level.max(1)
    x, y = (low + high) / 2 @ to_level
    return Frame(x, y, FRAME_MARGIN * (high - low).max(), roll)


def eye_centres(points: np.ndarray) -> np.ndarray:
    return (points[OUTER_EYE_CORNERS, :2] + points[INNER_EYE_CORNERS, :2]) / 2
