"""Brunelli's light estimator, Eqs. 3-6: Gaussians on four receptive fields (notebook 06)."""

from collections.abc import Iterable
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.optimize import least_squares
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import check_is_fitted, validate_data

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
# Centre (x, y) and spread (x, y) in the crop: the two brow-and-eye regions, then the two cheeks.
_FIELDS = np.array([[43, 34, 30, 19], [124, 34, 30, 19], [55, 78, 30, 8], [112, 78, 30, 8]])
_DECAY = 0.03  # keeps the weights from growing huge and cancelling, which extrapolates wildly
_MIRRORED_FIELDS = [1, 0, 3, 2]
_COPIES = 4  # of each training example, with its fields scaled at random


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
    centre_x, centre_y, spread_x, spread_y = _FIELDS.T[..., None, None]
    across, down = (x - centre_x) / spread_x, (y[:, None] - centre_y) / spread_y
    fields = np.exp(-(across**2 + down**2) / 2)
    return (fields / fields.sum((1, 2), keepdims=True)).astype(np.float32)


def field_responses(images: np.ndarray) -> np.ndarray:
    """The network's inputs (N, 4), scaled to unit length so that exposure drops out."""
    averages = np.tensordot(images, receptive_fields(images.shape[1:]), ((1, 2), (1, 2)))
    return unit_rows(averages).astype(float)


def typical_diffuse(faces: Faces) -> np.ndarray:
    """A diffuse photograph to learn from: the sum over all lights, for the most usual person."""
    people = map(faces.of, faces.names)
    diffuse = np.array([room_light(own.images, own.known_lights()) for own in people])
    inputs = field_responses(diffuse + diffuse[..., ::-1])
    return diffuse[np.linalg.norm(inputs - inputs.mean(0), axis=1).argmin()]


class HyperBF(RegressorMixin, BaseEstimator):
    """Eq. 6 with a diagonal metric: `weights_`, `centres_` and `metric_` minimise Eq. 5.

    The best of several `starts` is kept.
    """

    def __init__(self, centres: int = 4, starts: int = 4, seed: int = 0) -> None:
        self.centres = centres
        self.starts = starts
        self.seed = seed

    def fit(self, inputs: ArrayLike, targets: ArrayLike) -> Self:
        x, y = validate_data(self, inputs, targets, dtype=float, y_numeric=True)
        if not 1 <= self.centres <= len(x):
            raise ValueError(f"centres must be from 1 to the {len(x)} examples, not {self.centres}")
        random, scale = np.random.default_rng(self.seed), np.abs(y).max() or 1

        def unpack(parameters: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
            weights, metric, centres = np.split(parameters, np.cumsum([self.centres, x.shape[1]]))
            return weights, metric, centres.reshape(self.centres, -1)

        def errors(parameters: np.ndarray) -> np.ndarray:
            weights, metric, centres = unpack(parameters)
            return np.r_[_gaussians(x, centres, metric) @ weights - y / scale, _DECAY * weights]

        def jacobian(parameters: np.ndarray) -> np.ndarray:
            weights, metric, centres = unpack(parameters)
            gaussians, offsets = _gaussians(x, centres, metric), x[:, None] - centres
            pull = 2 * (gaussians * weights)[..., None] * offsets * metric
            by_metric, by_centre = -(pull * offsets).sum(1), (pull * metric).reshape(len(x), -1)
            of_decay = _DECAY * np.eye(self.centres, len(parameters))
            return np.r_[np.c_[gaussians, by_metric, by_centre], of_decay]

        fits = []
        with single_threaded_blas():
            for _ in range(self.starts):
                centres = x[random.choice(len(x), self.centres, replace=False)]
                weights, metric = random.normal(0, 0.1, self.centres), np.full(x.shape[1], 1.5)
                start = np.r_[weights, metric, centres.ravel()]
                fits.append(least_squares(errors, start, jacobian, ftol=1e-4, max_nfev=100))
        weights, self.metric_, self.centres_ = unpack(min(fits, key=lambda fit: fit.cost).x)
        self.weights_ = scale * weights
        return self

    def predict(self, inputs: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        x = validate_data(self, inputs, dtype=float, reset=False)
        return _gaussians(x, self.centres_, self.metric_) @ self.weights_


def _gaussians(inputs: np.ndarray, centres: np.ndarray, metric: np.ndarray) -> np.ndarray:
    return np.exp(-((inputs[:, None] - centres) ** 2) @ metric**2)


class HyperBFLight:
    """Learns the light's direction from one diffuse photograph, shaded by a mannequin.

    There is a network for each angle, trained on 169 lights within 60 degrees of azimuth and
    elevation. This is the paper's method; `estimate_light` does better.

    Parameters
    ----------
    diffuse : (H, W) array
        An aligned face under diffuse light, in linear values.
    centres : int
        Gaussians in each network.
    spread : float
        One face's inputs lie on a surface, and other faces' lie beside it, where the network would
        be unconstrained. So each example comes four times, its inputs scaled at random by about
        this share. The paper has 0.
    seed : int
        For that scaling, and for the networks' starts.

    References
    ----------
    .. [1] Brunelli, "Estimation of Pose and Illuminant Direction for Face Processing",
           Eqs. 3-6.

    Examples
    --------
    >>> import faceillum as fi
    >>> from faceillum.shading import head
    >>> someone_else = fi.render(head(1), fi.direction([-40, 20], 0))
    >>> azimuths, _ = fi.angles(fi.HyperBFLight(head(2).albedo).predict(someone_else))
    >>> print(abs(azimuths - [-40, 20]).max() < 8)
    True
    """

    def __init__(
        self, diffuse: ArrayLike, centres: int = 4, spread: float = 0.25, seed: int = 0
    ) -> None:
        lights, face = light_grid(10), require_light(to_gray(diffuse))
        symmetric = (face + face[:, ::-1]) / 2
        inputs = np.tile(field_responses(modulate(symmetric, lights)), (_COPIES, 1))
        inputs = unit_rows(inputs * np.random.default_rng(seed).lognormal(0, spread, inputs.shape))
        targets = np.tile(angles(lights), _COPIES)
        self.networks = [HyperBF(centres, seed=seed).fit(inputs, angle) for angle in targets]

    def predict(self, images: Iterable[ArrayLike]) -> np.ndarray:
        """Unit lights (N, 3) of aligned faces, averaged with their mirror images' for symmetry."""
        inputs = field_responses(as_stack(images))
        mirrored, (across, up) = inputs[:, _MIRRORED_FIELDS], self.networks
        azimuth = (across.predict(inputs) - across.predict(mirrored)) / 2
        return direction(azimuth, (up.predict(inputs) + up.predict(mirrored)) / 2)
