"""Brunelli's light estimator, Eqs. 3-6: a small Gaussian network on four receptive fields (notebook 06)."""

from collections.abc import Iterable
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import least_squares
from sklearn.base import BaseEstimator, RegressorMixin

from ..aligned.augmentation import room_light
from ..core.arrays import as_stack, require_light, to_gray
from ..core.crop import FACE_SHAPE
from ..core.directions import angles, direction
from ..core.filters import unit_rows
from ..core.parallel import single_threaded_blas
from ..data.faces import Faces
from ..shading.heads import mannequin
from ..shading.rendering import render

AMBIENT = 0.02  # "low ambient light and a powerful studio light"
# Centre (x, y) and spread (x, y) in the crop: the two forehead-and-eye regions, then the two cheeks.
_FIELDS = np.array([[43, 34, 30, 19], [124, 34, 30, 19], [55, 78, 30, 8], [112, 78, 30, 8]])
_DECAY = 0.03  # keeps the weights from growing huge and cancelling, which extrapolates wildly


def light_grid(step: int = 5) -> np.ndarray:
    """The paper's directions, -60 to 60 degrees in azimuth and elevation: 625 at its step of 5."""
    steps = np.arange(-60, 61, step)
    return direction(*np.meshgrid(steps, steps)).reshape(-1, 3)


def modulate(diffuse: np.ndarray, lights: ArrayLike, ambient: float = AMBIENT) -> np.ndarray:
    """Eqs. 3-4: a diffusely lit face times the mannequin's shading under each light, (K, H, W)."""
    images = render(mannequin(diffuse.shape), lights)
    images += ambient
    images *= diffuse
    return images


def receptive_fields(shape: tuple[int, ...] = FACE_SHAPE) -> np.ndarray:
    """Fig. 2's four Gaussian weights, (4, H, W), each summing to one."""
    y, x = ((np.arange(size) + 0.5) * usual / size - 0.5 for size, usual in zip(shape, FACE_SHAPE))
    fields = np.exp(
        [
            -((x - cx) ** 2 / sx**2 + (y[:, None] - cy) ** 2 / sy**2) / 2
            for cx, cy, sx, sy in _FIELDS
        ]
    )
    return (fields / fields.sum((1, 2), keepdims=True)).astype(np.float32)


def field_responses(images: np.ndarray) -> np.ndarray:
    """The network's inputs (N, 4), scaled to unit length so that exposure drops out."""
    return unit_rows(
        np.tensordot(images, receptive_fields(images.shape[1:]), ((1, 2), (1, 2)))
    ).astype(float)


def typical_diffuse(faces: Faces) -> np.ndarray:
    """A diffuse photograph to learn from: the sum over all lights for the person whose inputs are most usual."""
    diffuse = np.array(
        [room_light(own.images, own.known_lights()) for own in map(faces.of, faces.names)]
    )
    inputs = field_responses(diffuse + diffuse[..., ::-1])
    return diffuse[np.linalg.norm(inputs - inputs.mean(0), axis=1).argmin()]


class HyperBF(RegressorMixin, BaseEstimator):
    """Eq. 6 with a diagonal metric. Weights, centres and metric minimise Eq. 5 from several starts."""

    def __init__(self, centres: int = 4, starts: int = 4, seed: int = 0) -> None:
        self.centres = centres
        self.starts = starts
        self.seed = seed

    def fit(self, inputs: np.ndarray, targets: np.ndarray) -> Self:
        random, scale = np.random.default_rng(self.seed), np.abs(targets).max()

        def errors(parameters: np.ndarray) -> np.ndarray:
            weights, _, _, gaussians = self._terms(parameters, inputs)
            return np.r_[gaussians @ weights - targets / scale, _DECAY * weights]

        def jacobian(parameters: np.ndarray) -> np.ndarray:
            weights, metric, offsets, gaussians = self._terms(parameters, inputs)
            pull = 2 * (gaussians * weights)[..., None] * offsets * metric
            by_data = np.c_[
                gaussians, -(pull * offsets).sum(1), (pull * metric).reshape(len(inputs), -1)
            ]
            return np.r_[by_data, _DECAY * np.eye(self.centres, len(parameters))]

        def start() -> np.ndarray:
            centres = inputs[random.choice(len(inputs), self.centres, replace=False)]
            return np.r_[
                random.normal(0, 0.1, self.centres), np.full(inputs.shape[1], 1.5), centres.ravel()
            ]

        with single_threaded_blas():
            fits = [
                least_squares(errors, start(), jacobian, ftol=1e-4, max_nfev=100)
                for _ in range(self.starts)
            ]
        self.parameters_ = min(fits, key=lambda fit: fit.cost).x
        self.parameters_[: self.centres] *= scale
        return self

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        weights, _, _, gaussians = self._terms(self.parameters_, inputs)
        return gaussians @ weights

    def _terms(self, parameters: np.ndarray, inputs: np.ndarray) -> tuple[np.ndarray, ...]:
        weights, metric, centres = np.split(
            parameters, [self.centres, self.centres + inputs.shape[1]]
        )
        offsets = inputs[:, None] - centres.reshape(self.centres, -1)
        return weights, metric, offsets, np.exp(-(offsets**2) @ metric**2)


class HyperBFLight:
    """The paper's pair of networks, trained on one diffuse photograph modulated over Fig. 4's 169 lights.

    One face's inputs lie on a surface, and other faces' lie beside it, where the network would be
    unconstrained. So each example comes four times, its fields scaled at random by about `spread`.
    """

    def __init__(
        self, diffuse: ArrayLike, centres: int = 4, spread: float = 0.25, seed: int = 0
    ) -> None:
        lights, face = light_grid(10), require_light(to_gray(diffuse))
        inputs = np.tile(field_responses(modulate((face + face[:, ::-1]) / 2, lights)), (4, 1))
        inputs = unit_rows(inputs * np.random.default_rng(seed).lognormal(0, spread, inputs.shape))
        self.networks = [
            HyperBF(centres, seed=seed).fit(inputs, np.tile(angle, 4)) for angle in angles(lights)
        ]

    def predict(self, images: Iterable[ArrayLike]) -> np.ndarray:
        """Unit lights (N, 3) of aligned faces, averaged with their mirror images' for symmetry."""
        faces = as_stack(images)
        inputs = field_responses(faces)
        across, up = (
            [network.predict(x) for x in (inputs, inputs[:, [1, 0, 3, 2]])]
            for network in self.networks
        )
        return direction((across[0] - across[1]) / 2, (up[0] + up[1]) / 2)
