"""What the light's networks read of a face, and how they are asked."""

import numpy as np

from ..core.directions import FRONTAL, unit
from ..core.filters import edge_histograms, edge_votes, gradients, mirrored_histograms
from ..core.warps import resize
from .learned import Coefficients, run_network

SHAPE = (96, 84)  # faces are read at this size
_CELLS, _COARSE = (10, 9), (16, 14)
_EDGE_FLOOR = 30  # so high that a shadow's edge stays stronger than the skin's own
_FLAT = (0.01, 0.04)  # relative contrasts between which an image comes to show any light at all
_MIRROR = np.array([-1, 1, 1, 1], np.float32)


def read_light(
    coefficients: Coefficients, face: np.ndarray, view: np.ndarray
) -> tuple[np.ndarray, float]:
    """The network's answer for a grey face, averaged with its answer for the mirror image.

    `view` holds further inputs, the first of which changes sign in a mirror.
    """
    small = resize(face, SHAPE)
    points = (light_features(small) - coefficients["mean"]) @ coefficients["axes"]
    seen, mirrored = run_network(coefficients, np.c_[points, mirror_pair(view)])
    both = (seen + mirrored * _MIRROR) / 2
    coarse = resize(small, _COARSE)
    shown = np.interp(coarse.std() / (coarse.mean() + 1e-30), _FLAT, [0, 1])
    light = unit(shown * both[:3] + (1 - shown) * FRONTAL)
    return light, float(shown * np.clip(both[3], 0, 1))


def light_features(face: np.ndarray) -> np.ndarray:
    """Two rows of features: those of a face of size `SHAPE`, and those of its mirror image."""
    root = np.sqrt(np.maximum(face, 0) / (float(face.mean()) + 1e-30))
    edges = edge_histograms(edge_votes(gradients(root)), _CELLS, _EDGE_FLOOR)
    coarse = resize(root, _COARSE)
    edges /= np.linalg.norm(edges) + 1e-30
    coarse /= np.linalg.norm(coarse) + 1e-30
    own = np.concatenate([edges, coarse], axis=None)
    return np.array([own, np.concatenate([mirrored_histograms(edges), coarse[:, ::-1]], axis=None)])


def mirror_pair(values: np.ndarray) -> np.ndarray:
    """Up to four values whose first is an x, and the same in a mirror."""
    return np.array([values, values * _MIRROR[: len(values)]], np.float32)
