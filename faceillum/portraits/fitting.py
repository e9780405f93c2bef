"""The head model fitted to a face's landmarks (notebook 08).

Two steps alternate: a scaled rotation that best places the current shape, and ridge regression of
what is left on the modes. Both trust the network's heights less than its columns and rows.
"""

import functools
from typing import NamedTuple

import cv2
import numpy as np

from ..shading.heads import HEAD_FOLDER, IDENTITIES
from ..shading.poses import Placement

_HEIGHT_TRUST = 0.1  # the weight of a squared error in height, relative to one in the picture
_IDENTITY_PENALTY, _EXPRESSION_PENALTY = 0.3, 1.0  # square centimetres for a weight of one
_ROUNDS = 3
_FLIP_Y = np.array([1, -1, 1])


class LandmarkModel:
    """Where the landmarks lie on the head model, and how they move with its modes."""

    def __init__(
        self, mean: np.ndarray, modes: np.ndarray, trust: np.ndarray, mirror: np.ndarray
    ) -> None:
        self.mean, self.modes = mean.astype(float), modes.astype(float)  # (468, 3), (M, 468, 3)
        self.trust = trust.astype(float)  # each point's weight; their mean is 1
        self.mirror = mirror  # each point's number in the mirror image
        # The normal equations under any rotation are a mix of these nine matrices.
        self.products = np.einsum("mki,k,nkj->ijmn", self.modes, trust, self.modes, optimize=True)
        identity = np.arange(len(modes)) < IDENTITIES
        self.penalty = np.diag(np.where(identity, _IDENTITY_PENALTY, _EXPRESSION_PENALTY))

    def points(self, weights: np.ndarray) -> np.ndarray:
        return self.mean + (weights @ self.modes.reshape(len(weights), -1)).reshape(-1, 3)


@functools.cache
def landmark_model() -> LandmarkModel:
    with np.load(HEAD_FOLDER / "landmarks.npz") as stored:
        return LandmarkModel(**stored)


class Fit(NamedTuple):
    placement: Placement
    weights: np.ndarray  # of the head model's modes
    misfit: float  # RMS distance in the picture from the landmarks to the model's, in centimetres


def fit_head(landmarks: np.ndarray, model: LandmarkModel | None = None) -> Fit:
    """The placement and the weights that bring the model's points to these (468, 3)."""
    model = model or landmark_model()
    weights, shape = np.zeros(len(model.modes)), model.mean
    placement = _rigid_fit(shape, landmarks, model.trust)
    for _ in range(_ROUNDS):
        placement = _refined(placement, shape, landmarks, model.trust)
        toward_camera = placement.rotation[2]
        metric = np.eye(3) - (1 - _HEIGHT_TRUST) * np.outer(toward_camera, toward_camera)
        wanted = (placement.to_head(landmarks) - model.mean) @ metric * model.trust[:, None]
        normal = np.tensordot(metric, model.products, 2) + model.penalty
        weights = np.linalg.solve(normal, model.modes.reshape(len(weights), -1) @ wanted.ravel())
        shape = model.points(weights)
    placement = _refined(placement, shape, landmarks, model.trust)
    errors = (placement.to_pixels(shape) - landmarks)[:, :2] / placement.scale
    return Fit(placement, weights, float(np.sqrt(model.trust @ errors**2 @ [1, 1] / len(errors))))


def _rigid_fit(shape: np.ndarray, landmarks: np.ndarray, trust: np.ndarray) -> Placement:
    """The weighted Procrustes solution, which trusts heights fully."""
    middle, centre = trust @ shape / len(trust), trust @ landmarks / len(trust)
    source, target = shape - middle, (landmarks - centre) * _FLIP_Y
    left, strengths, right = np.linalg.svd(target.T * trust @ source)
    left[:, 2] *= np.linalg.det(left @ right)
    rotation, scale = left @ right, strengths.sum() / (trust @ source**2).sum()
    return Placement(rotation, scale, centre - scale * rotation @ middle * _FLIP_Y)


def _refined(
    placement: Placement, shape: np.ndarray, landmarks: np.ndarray, trust: np.ndarray
) -> Placement:
    """One Gauss-Newton step in rotation and scale, with heights trusted less."""
    middle, centre = trust @ shape / len(trust), trust @ landmarks / len(trust)
    placed = (shape - middle) @ placement.rotation.T
    errors = (landmarks - centre) * _FLIP_Y / placement.scale - placed
    weighted = placed.T * trust
    # How a point moves under a small turn about each axis, and under a small growth.
    moves = np.concatenate([np.cross(np.eye(3), np.eye(3)[:, None]), np.eye(3)[None]])
    trusted = moves * np.array([1, 1, _HEIGHT_TRUST])[:, None]
    normal = (trusted @ (weighted @ placed)).reshape(4, 9) @ moves.reshape(4, 9).T
    step = np.linalg.solve(normal, trusted.reshape(4, 9) @ (weighted @ errors).T.ravel())
    rotation = cv2.Rodrigues(step[:3])[0] @ placement.rotation
    scale = placement.scale * (1 + step[3])
    return Placement(rotation, float(scale), centre - scale * rotation @ middle * _FLIP_Y)
