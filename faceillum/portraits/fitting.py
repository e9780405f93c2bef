"""The head model fitted to a face's landmarks (notebook 08).

Two steps alternate: a scaled rotation that best places the current shape, and ridge regression of
what is left on the modes. Both trust the network's heights less than its columns and rows.
"""

import functools
import math
from typing import NamedTuple

import cv2
import numpy as np

from ..shading.heads import HEAD_FOLDER, IDENTITIES
from ..shading.poses import Placement, Pose

_HEIGHT_TRUST = 0.15  # the weight of a squared error in height, relative to one in the picture
_IDENTITY_PENALTY, _EXPRESSION_PENALTY = 0.15, 0.5  # square centimetres for a weight of one
_ROUNDS = 3
# The network flattens a face that it sees from far round, in renders as in photographs: beyond
# this many degrees, the head has turned this much more for each degree that the landmarks show.
_FLATTENED_FROM, _FLATTENING = 42, 0.6
_LEVEL = Pose(pitch=0.9).rotation  # what AFLW2000 calls the pose of the level model
_FLIP_Y = np.array([1, -1, 1])


class LandmarkModel:
    """Where the landmarks lie on the head model, and how they move with its modes."""

    def __init__(self, mean: np.ndarray, modes: np.ndarray, mirror: np.ndarray) -> None:
        self.mean, self.modes = mean.astype(float), modes.astype(float)  # (468, 3), (M, 468, 3)
        self.mirror = mirror  # each point's number in the mirror image
        # The normal equations under any rotation are a mix of these nine matrices.
        self.products = np.einsum("mki,nkj->ijmn", self.modes, self.modes, optimize=True)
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


class Fit(NamedTuple):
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


def fit_head(landmarks: np.ndarray, model: LandmarkModel | None = None) -> Fit:
    """The placement and the weights that bring the model's points to these (468, 3)."""
    model = model or landmark_model()
    weights, shape = np.zeros(len(model.modes)), model.mean
    placement = _rigid_fit(shape, landmarks)
    for _ in range(_ROUNDS):
        placement = _refined(placement, shape, landmarks)
        toward_camera = placement.rotation[2]
        metric = np.eye(3) - (1 - _HEIGHT_TRUST) * np.outer(toward_camera, toward_camera)
        wanted = (placement.to_head(landmarks) - model.mean) @ metric
        normal = np.tensordot(metric, model.products, 2) + model.penalty
        weights = np.linalg.solve(normal, model.modes.reshape(len(weights), -1) @ wanted.ravel())
        shape = model.points(weights)
    placement = _refined(placement, shape, landmarks)
    return Fit(placement, weights)


def _rigid_fit(shape: np.ndarray, landmarks: np.ndarray) -> Placement:
    """The Procrustes solution, which trusts heights fully."""
    middle, centre = shape.mean(0), landmarks.mean(0)
    source, target = shape - middle, (landmarks - centre) * _FLIP_Y
    left, strengths, right = np.linalg.svd(target.T @ source)
    left[:, 2] *= np.linalg.det(left @ right)
    rotation, scale = left @ right, strengths.sum() / np.vdot(source, source)
    return Placement(rotation, scale, centre - scale * rotation @ middle * _FLIP_Y)


def _refined(placement: Placement, shape: np.ndarray, landmarks: np.ndarray) -> Placement:
    """One Gauss-Newton step in rotation and scale, with heights trusted less."""
    middle, centre = shape.mean(0), landmarks.mean(0)
    placed = (shape - middle) @ placement.rotation.T
    errors = (landmarks - centre) * _FLIP_Y / placement.scale - placed
    # How a point moves under a small turn about each axis, and under a small growth.
    moves = np.concatenate([np.cross(np.eye(3), np.eye(3)[:, None]), np.eye(3)[None]])
    trusted = moves * np.array([1, 1, _HEIGHT_TRUST])[:, None]
    normal = (trusted @ (placed.T @ placed)).reshape(4, 9) @ moves.reshape(4, 9).T
    step = np.linalg.solve(normal, trusted.reshape(4, 9) @ (placed.T @ errors).T.ravel())
    rotation = cv2.Rodrigues(step[:3])[0] @ placement.rotation
    scale = placement.scale * (1 + step[3])
    return Placement(rotation, float(scale), centre - scale * rotation @ middle * _FLIP_Y)
