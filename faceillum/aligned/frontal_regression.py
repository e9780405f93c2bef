"""The features from which `Compensator`'s network predicts each frontally lit pixel."""

import numpy as np

from ..core.crop import FACE_SHAPE
from ..core.filters import blur
from ..core.warps import resize
from .learned import Coefficients, run_network

BASIS_SHAPE = (96, 84)  # of the images that span an average face's shading
_SCALES = (0.8, 1.6, 3.2, 7, 16)  # pixels
_STRIPS = 12  # the network takes this share of the pixels at a time, which stays in the cache

_DOWN, _ACROSS = np.mgrid[-1:1:192j, -1:1:168j].astype(np.float32)


def regress(face: np.ndarray, model: Coefficients) -> np.ndarray:
    """The network's frontally lit face, with a mean of about one.

    Its guess is smooth, so it reads each two rows as one, in half the time.
    """
    pairs = pixel_features(face, model).T.reshape(-1, 2, FACE_SHAPE[1])
    features = pairs.mean(1).reshape(-1, face.size // 2).T
    differences = [run_network(model, strip) for strip in np.split(features, _STRIPS)]
    return model["average"] + resize(np.reshape(differences, (-1, FACE_SHAPE[1])), FACE_SHAPE)


def pixel_features(face: np.ndarray, model: Coefficients) -> np.ndarray:
    """One row for each pixel of an aligned face. The factors bring each column to about -1..1."""
    face = np.maximum(face, 0) / face.max()
    face /= np.sqrt(np.mean(face**2))
    levels, bands = _bands(face, _SCALES)
    expected_levels, expected_bands = _bands(_lit_alike(face, model["basis"]), _SCALES[1:])
    average = model["average"]

    paired = [*bands[1:], *expected_bands, levels[2] / 2, levels[5] / 2, expected_levels[0] / 2]
    mirrored = [plane[:, ::-1] for plane in paired]
    own = [bands[0], face / 2, np.sqrt(blur(bands[3] ** 2, 3))]
    place = [average - 1, *_bands(average, (2, 6))[1], np.abs(_ACROSS), _DOWN]
    overall = [
        4 * face.mean() - 3,
        2 * np.abs(face - face[:, ::-1]).mean() - 1,
        2 * np.abs(face - average).mean(),
    ]
    planes = np.broadcast_arrays(*paired, *mirrored, *own, *place, *overall)
    return np.array(planes, np.float32).reshape(len(planes), -1).T


def _lit_alike(face: np.ndarray, basis: np.ndarray) -> np.ndarray:
    """An average face under this face's light."""
    weights = np.sqrt(resize(face, BASIS_SHAPE)).ravel() @ basis
    return resize(np.maximum(weights @ basis.T, 0).reshape(BASIS_SHAPE) ** 2, FACE_SHAPE)


def _bands(
    image: np.ndarray, scales: tuple[float, ...]
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """The logarithm blurred at each scale, and the differences between neighbouring scales."""
    levels = [np.log(image + 0.03)]
    levels += [blur(levels[0], sigma) for sigma in scales]
    return levels, [4 * (fine - coarse) for fine, coarse in zip(levels, levels[1:])]
