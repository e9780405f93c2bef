"""From a photograph to its faces: each candidate is read, fitted, and then believed or not."""

import math
from typing import NamedTuple

import numpy as np

from ..shading.poses import Placement, Pose
from .detection import sweeps
from .fitting import Fit, fit_head, landmark_model
from .frames import Frame, roll_between
from .landmarks import eye_centres, frame_around, read_landmarks

MAX_YAW = 75
_HOPELESS, _FACE, _SURE = -12.0, 2.0, 12.0
_SETTLED = 0.02
_MOST_READINGS = 4


class NoFaceError(ValueError):
    """No face was found that the head model fits."""


class PoseRangeError(ValueError):
    """The head is turned too far to be measured."""


class Sighting(NamedTuple):
    """One face, as the landmark network saw it."""

    points: np.ndarray  # (468, 3)
    frame: Frame
    fit: Fit
    logit: float
    wobble: float  # between the last two readings: the RMS distance, in sides of the frame

    @property
    def quality(self) -> float:
        return float(np.interp(self.wobble, [0.015, 0.04], [1, 0]))

    @property
    def problem(self) -> ValueError | None:
        if abs(Pose.from_rotation(self.fit.placement.rotation).yaw) > MAX_YAW:
            return PoseRangeError("the head is turned too far")
        return None


def sight(photo: np.ndarray, frame: Frame) -> Sighting | None:
    model = landmark_model()
    points, logit = read_landmarks(photo, frame)
    if logit < _HOPELESS:
        return None
    for reading in range(1, _MOST_READINGS):
        before, logit_before = points, logit
        frame = frame_around(before)._replace(mirrored=reading % 2 == 1)
        points, logit = read_landmarks(photo, frame)
        points = points[model.mirror] if frame.mirrored else points
        wobble = math.sqrt(np.mean((points - before)[:, :2] ** 2) * 2) / frame.side
        if wobble < _SETTLED or logit < _HOPELESS:
            break
    if min(logit, logit_before) < _FACE:
        return None
    points = (points + before) / 2
    return Sighting(points, frame, fit_head(points), (logit + logit_before) / 2, wobble)


def _same_place(first: Frame, second: Frame) -> bool:
    return math.dist(first[:2], second[:2]) < 0.3 * max(first.side, second.side)


def search(photo: np.ndarray, largest_only: bool = False) -> list[Sighting]:
    found: list[Sighting] = []
    for candidates in sweeps(photo):
        for frame, _ in candidates:
            if any(one.logit > _SURE and _same_place(one.frame, frame) for one in found):
                continue
            if (new := sight(photo, frame)) is None:
                continue
            rivals = [one for one in found if _same_place(one.frame, new.frame)]
            if all(one.logit < new.logit for one in rivals):
                found = [one for one in found if not _same_place(one.frame, new.frame)] + [new]
        found.sort(key=lambda one: -one.fit.placement.scale)
        if largest_only and found and found[0].logit > _SURE:
            break
    return found


def largest(photo: np.ndarray, eyes: np.ndarray | None = None) -> Sighting:
    if eyes is not None:
        return at_eyes(photo, eyes)
    if not (found := search(photo, largest_only=True)):
        raise NoFaceError(
            "no face found; give the eye positions with eyes=, or aligned=True for a cropped face"
        )
    if problem := found[0].problem:
        raise problem
    return found[0]


def at_eyes(photo: np.ndarray, eyes: np.ndarray) -> Sighting:
    model = landmark_model()
    scale = math.dist(*eyes) / math.dist(*eye_centres(model.mean))
    placement = Placement(Pose(roll=roll_between(*eyes)).rotation, scale, np.r_[eyes.mean(0), 0])
    points = placement.to_pixels(model.mean)
    return sight(photo, frame_around(points)) or Sighting(
        points, frame_around(points), Fit(placement, np.zeros(len(model.modes)), 0), 0, 1
    )
