"""The head model fitted to a face's landmarks (notebook 08).

Two steps alternate: a scaled rotation that best places the current shape, and ridge regression of
what is left on the modes. Both trust the network's heights less than its columns and rows.
"""

import functools
import math
from typing import NamedTuple

import cv2
import numpy as np
from scipy.linalg.lapack import dposv  # Cholesky, without a wrapper that would cost more

from ...shading.heads import HEAD_FOLDER, IDENTITIES
from ...shading.poses import Placement, Pose

_HEIGHT_TRUST = 0.15  # the weight of a squared error in height, relative to one in the picture
_IDENTITY_PENALTY, _EXPRESSION_PENALTY = 0.15, 0.5  # square centimetres for a weight of one
_ROUNDS = 3
# The network flattens a face that it sees from far round, in renders as in photographs: beyond
# this many degrees, the head has turned this much more for each degree that the landmarks show.
_FLATTENED_FROM, _FLATTENING = 42, 0.6
_LEVEL = Pose(pitch=0.9).rotation  # what AFLW2000 calls the pose of the level model
_FLIP_Y = np.array([1, -1, 1])
_AXIS_TRUST = np.array([1, 1, _HEIGHT_TRUST])
# How a point moves under a small turn about each axis, and under a small growth.
_MOVES = np.concatenate([np.cross(np.eye(3), np.eye(3)[:, None]), np.eye(3)[None]])
_TRUSTED_MOVES = _MOVES * _AXIS_TRUST[:, None]


class LandmarkModel:
    """Where the landmarks lie on the head model, and how they move with its modes."""

    def __init__(self, mean: np.ndarray, modes: np.ndarray, mirror: np.ndarray) -> None:
        self.mean, self.modes = mean.astype(float), modes.astype(float)  # (468, 3), (M, 468, 3)
        self.mirror = mirror  # each point's number in the mirror image
        # About the points' own middle, the fit needs no translation.
        self.middle, self.middle_modes = self.mean.mean(0), self.modes.mean(1)
        moves = self.modes - self.middle_modes[:, None]
        self.centred, self.centred_modes = self.mean - self.middle, moves.reshape(len(moves), -1)
        # The normal equations under any rotation are a mix of these nine matrices.
        self.products = np.einsum("mki,nkj->ijmn", moves, moves, optimize=True).reshape(9, -1)
        identity = np.arange(len(modes)) < IDENTITIES
        self.penalty = np.diag(np.where(identity, _IDENTITY_PENALTY, _EXPRESSION_PENALTY))

    def points(self, weights: np.ndarray) -> np.ndarray:
        return self.mean + (weights @ self.modes.reshape(len(weights), -1)).reshape(-1, 3)


@functools.cache
def landmark_model() -> LandmarkModel:
    with np.load(HEAD_FOLDER / "landmarks.npz") as stored:
        return LandmarkModel(**stored)


def mean_landmarks() -> np.ndarray:
    """The landmarks (468, 3) of the mean head, in its own frame."""
    return landmark_model().mean.copy()


class HeadFit(NamedTuple):
    placement: Placement
    weights: np.ndarray  # of the head model's modes

    @property
    def from_the_side(self) -> float:
        """How far round the landmarks are seen, in degrees, whatever the picture's roll."""
        return math.degrees(math.asin(min(abs(self.placement.rotation[2, 0]), 1)))

    @property
    def pose(self) -> Pose:
        """The head's pose: the placement's, which matches the landmarks, less their flattening."""
        rotation = self.placement.rotation @ _LEVEL
        if (beyond := self.from_the_side - _FLATTENED_FROM) > 0:
            axis = np.cross([0, 0, 1], rotation[:, 2])  # turns the nose away from the camera
            turn = math.radians(_FLATTENING * beyond) * axis / np.linalg.norm(axis)
            rotation = cv2.Rodrigues(turn)[0] @ rotation
        return Pose.from_rotation(rotation)


def fit_head(landmarks: np.ndarray, model: LandmarkModel | None = None) -> HeadFit:
    """The placement and the weights that bring the model's points to these (468, 3)."""
    model = model or landmark_model()
    centre = landmarks.mean(0)
    seen, shape = (landmarks - centre) * _FLIP_Y, model.centred
    rotation, scale = _procrustes(shape, seen)
    for _ in range(_ROUNDS):
        rotation, scale = _refined(rotation, scale, shape, seen)
        metric = rotation.T * _AXIS_TRUST @ rotation
        wanted = (seen @ rotation / scale - model.centred) @ metric
        normal = (metric.ravel() @ model.products).reshape(model.penalty.shape) + model.penalty
        weights = dposv(normal, model.centred_modes @ wanted.ravel())[1]
        shape = model.centred + (weights @ model.centred_modes).reshape(-1, 3)
    rotation, scale = _refined(rotation, scale, shape, seen)
    origin = centre - scale * rotation @ (model.middle + weights @ model.middle_modes) * _FLIP_Y
    return HeadFit(Placement(rotation, scale, origin), weights)


def _procrustes(shape: np.ndarray, seen: np.ndarray) -> tuple[np.ndarray, float]:
    """The rotation and scale that best take centred points to others, trusting heights fully."""
    left, strengths, right = np.linalg.svd(seen.T @ shape)
    left[:, 2] *= np.linalg.det(left @ right)
    return left @ right, strengths.sum() / np.vdot(shape, shape)


def _refined(
    rotation: np.ndarray, scale: float, shape: np.ndarray, seen: np.ndarray
) -> tuple[np.ndarray, float]:
    """One Gauss-Newton step in rotation and scale, with heights trusted less."""
    placed = shape @ rotation.T
    errors = seen / scale - placed
    normal = (_TRUSTED_MOVES @ (placed.T @ placed)).reshape(4, 9) @ _MOVES.reshape(4, 9).T
    step = dposv(normal, _TRUSTED_MOVES.reshape(4, 9) @ (errors.T @ placed).ravel())[1]
    return cv2.Rodrigues(step[:3])[0] @ rotation, float(scale * (1 + step[3]))
