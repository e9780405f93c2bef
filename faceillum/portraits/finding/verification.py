"""One candidate face: its landmarks are read, a head is fitted, and it is believed or refused."""

import math
from typing import NamedTuple

import numpy as np

from ...shading.poses import Placement, Pose
from .detection import Candidate
from .fitting import HeadFit, fit_head, landmark_model
from .frames import Frame, Pyramid, roll_between
from .landmarks import eye_centres, frame_around, read_landmarks

MAX_YAW = 75
ADVICE = "if there is one, give its eyes' positions with eyes=((x, y), (x, y))"

# The landmark network's logits. A clear face scores about 20.
_HOPELESS = -8  # a second reading would not rescue it
_DOUBTFUL, _CLEAR = 2, 12
# The support that a face needs, by how far round it is seen: a profile that the network has
# mistaken for a three-quarter view scores a little, and so does a half-hidden frontal face.
_SIDE_ANGLES, _SUPPORT_NEEDED = (30, 38), (_DOUBTFUL, 9.5)
_FARTHEST_ROUND = 62  # degrees in the landmarks, which is MAX_YAW in the head
# What a unit of the detector's logit is worth in these, and what a unit of wobble costs.
_DETECTOR_WORTH, _WOBBLE_COST = 4, 200
# Wobbles. Reading stops under the first after two readings, and under the second after three.
_SETTLED, _STEADY, _LOST = 0.008, 0.02, 0.045
_MOST_READINGS = 5
_EYES_ASTRAY = 0.35  # of their distance: landmarks farther from the given eyes are another face


class NoFaceError(ValueError):
    """There is no face that the head model fits.

    Examples
    --------
    >>> import numpy as np
    >>> import faceillum as fi
    >>> try:
    ...     fi.estimate_pose(np.full((200, 200), 0.5))
    ... except fi.NoFaceError:
    ...     print("nobody")
    nobody
    """


class PoseRangeError(ValueError):
    """The head is turned too far to be measured: beyond about 75 degrees, or turned and unclear.

    Examples
    --------
    >>> import faceillum as fi
    >>> from faceillum.data import portrait
    >>> try:
    ...     fi.estimate_pose(portrait(1, yaw=88))
    ... except fi.PoseRangeError:
    ...     print("a profile")
    a profile
    """


class Detection(NamedTuple):
    """A face as the landmark network saw it, directly and in a mirror."""

    points: np.ndarray  # (468, 3)
    frame: Frame
    fit: HeadFit
    logit: float
    wobble: float  # the RMS distance between the last two readings, in sides of the frame
    detector_logit: float

    @property
    def support(self) -> float:
        """All the evidence for this face, by which rival readings of one place are compared."""
        return self.logit + _DETECTOR_WORTH * self.detector_logit - _WOBBLE_COST * self.wobble

    @property
    def is_clear(self) -> bool:
        return self.support > _CLEAR

    @property
    def quality(self) -> float:
        """From 1 for a fit that can be relied on, to 0 for a guess."""
        by_logit = np.interp(self.logit, [0, _CLEAR], [0, 1])
        by_wobble = np.interp(self.wobble, [_STEADY, _LOST], [1, 0])
        by_turn = np.interp(self.fit.from_the_side, [45, _FARTHEST_ROUND], [1, 0.3])
        return float(min(by_logit, by_wobble, by_turn))

    @property
    def problem(self) -> ValueError | None:
        """Why no number should be given for this face, if there is a reason."""
        side = self.fit.from_the_side
        unsure = self.support < np.interp(side, _SIDE_ANGLES, _SUPPORT_NEEDED)
        if side > _FARTHEST_ROUND or unsure and side > _SIDE_ANGLES[0]:
            return PoseRangeError(
                f"the head is turned too far to be measured (the range is about ±{MAX_YAW} "
                "degrees); use a photograph that shows both eyes"
            )
        if unsure:
            return NoFaceError(f"no face fits well: it may be hidden or in profile; {ADVICE}")
        return None


def verify(pyramid: Pyramid, candidate: Candidate) -> Detection:
    """Read the landmarks again and again, each time framed by the last, until two readings agree.

    Every second reading is of the mirror image, so their mean favours neither side.
    """
    frame, mirror = candidate.frame, landmark_model().mirror
    points, logit = read_landmarks(pyramid, frame)
    before, logit_before, wobble = points, logit, _LOST
    for readings in range(2, _MOST_READINGS + 1):
        if logit < _HOPELESS:
            break
        before, logit_before = points, logit
        frame = frame_around(before)._replace(mirrored=not frame.mirrored)
        points, logit = read_landmarks(pyramid, frame)
        points = points[mirror] if frame.mirrored else points
        wobble = float(np.linalg.norm((points - before)[:, :2]) / len(points) ** 0.5 / frame.side)
        if wobble < (_SETTLED if readings == 2 else _STEADY) or max(logit, logit_before) < 0:
            break
    points = (points + before) / 2
    logit = (logit + logit_before) / 2
    return Detection(points, frame, fit_head(points), logit, wobble, candidate.logit)


def verify_at(photo: np.ndarray, eyes: np.ndarray) -> Detection:
    """The face whose eyes the user gave, upright or upside down, however faint it is."""
    model = landmark_model()
    scale = math.dist(*eyes) / math.dist(*eye_centres(model.mean))
    found = []
    for pair in (eyes, eyes[::-1]):
        roll, middle = roll_between(*pair), np.r_[pair.mean(0), 0]
        placement = Placement(Pose(roll=roll).rotation, scale, middle)
        seen = verify([photo], Candidate(frame_around(placement.to_pixels(model.mean)), 0))
        astray = np.linalg.norm(eye_centres(seen.points) - pair, axis=1).max() / math.dist(*pair)
        if seen.logit > _DOUBTFUL and astray < _EYES_ASTRAY:
            if seen.is_clear:
                return seen
            found.append(seen)
    if not found:
        raise NoFaceError(
            "no face is seen at these eyes; give ((x, y), (x, y)) in pixels from the upper left"
        )
    return max(found, key=lambda one: one.logit)
