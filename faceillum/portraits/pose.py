"""Yaw from a whole photograph, by regression on edge histograms of the face and the head (notebook 08)."""

from collections.abc import Iterable
from typing import Self

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ..aligned.augmentation import disguise, other_camera, smooth_noise
from ..aligned.learned import Learned, fit_network, run_network
from ..core.arrays import as_photo, require_light
from ..core.directions import lighting_subsets
from ..core.filters import as_bytes, unit_rows
from ..core.warps import resize, warp
from ..data.faces import Faces
from ..data.synthetic import turn
from ..shading.heads import head
from ..shading.rendering import render
from .detection import Box, NoFaceError, find_face, leans_left

MAX_YAW = 60
_REGION, _BOX = (
    144,
    80,
)  # pixels: the part of a photograph that is kept, and the detector's box inside it
_WINDOWS = (0.45, 0.8, 1.4)  # in boxes: the eyes and nose, the face, the head
_WINDOW, _BINS = 48, 12
_MIRRORED_BINS = (_BINS // 2 - 1 - np.arange(_BINS)) % _BINS
_LEAST_PROFILE = 30  # degrees: a smaller reading of a head found only in profile is a misreading

Examples = tuple[np.ndarray, np.ndarray]  # features (N, 2, D), each also mirrored, and yaws (N,)


class PoseRangeError(ValueError):
    """The head is turned too far to be measured."""


def _region(photo: ArrayLike) -> tuple[np.ndarray, int, bool]:
    """The surroundings of the face, -1 if they were taken from the mirror image, and whether it is in profile."""
    pixels = require_light(as_photo(photo))
    pixels, sign = (pixels, 1) if leans_left(pixels) else (cv2.flip(pixels, 1), -1)
    box = find_face(pixels)
    return warp(pixels, box.frame(_BOX, (_REGION, _REGION)), (_REGION, _REGION)), sign, box.profile


def _features(region: np.ndarray, jitter: ArrayLike = (0, 0, 0, 0)) -> np.ndarray:
    """Histograms of signed gradient directions (HOG) in three windows, as seen and mirrored, (2, D)."""
    right, down, growth, roll = np.asarray(jitter)
    middle, shape = (_REGION - 1) / 2, (_WINDOW, _WINDOW)
    boxes = [
        Box(middle + right, middle + 5 + down, _BOX * size * np.exp(growth), roll)
        for size in _WINDOWS
    ]
    toned = np.sqrt(np.maximum(region, 0))
    windows = [as_bytes(warp(toned, box.frame(_WINDOW, shape), shape)) for box in boxes]
    hog = cv2.HOGDescriptor(shape, (16, 16), (8, 8), (8, 8), _BINS, 1, -1, 0, 0.2, False, 64, True)
    # Axes: window, block's column and row, cell's column and row, direction.
    seen = np.sqrt(list(map(hog.compute, windows))).reshape(len(windows), 5, 5, 2, 2, _BINS)
    return unit_rows(np.array([seen, seen[:, ::-1, :, ::-1].take(_MIRRORED_BINS, -1)]))


def _jitter(random: np.random.Generator) -> np.ndarray:
    return random.normal(0, [2.5, 2.5, 0.05, 4])


def _wall(face: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """A cluttered background about as bright as the face."""
    clutter = random.uniform(0, 0.6) * smooth_noise(
        (_REGION, _REGION), int(random.integers(4, 24)), random
    )
    return face.mean() * np.exp(random.normal(0, 0.5) + clutter)


def photo_examples(photo: ArrayLike, yaw: float, seed: int = 0, copies: int = 4) -> Examples:
    """Copies of a labelled photograph with other framing, backgrounds and side light; none if it shows no face."""
    try:
        region, sign, _ = _region(photo)
    except NoFaceError:
        return np.empty((0, 2, 0), np.float32), np.empty(0)
    random = np.random.default_rng(seed)
    y, x = (np.indices(region.shape, np.float32) - _REGION / 2) / _BOX
    features = []
    for _ in range(copies):
        image = region
        if random.random() < 0.15:
            behind = np.clip((np.hypot(x / random.uniform(0.42, 0.6), y / 0.7) - 1) * 15, 0, 1)
            image = image + behind * (_wall(region, random) - image)
        if random.random() < 0.2:
            edge = (
                x
                - random.normal(0, 0.1)
                + random.normal(0, 0.3) * y
                + 0.05 * smooth_noise(x.shape, 10, random)
            )
            image = (
                image * (1 + random.uniform(-0.8, 0.8) * np.tanh(edge * random.uniform(3, 15)))
            ).astype("f")
        if random.random() < 0.15:
            image = other_camera(image, random)
        features.append(_features(image, _jitter(random)))
    return np.array(features), np.full(copies, sign * yaw)


def turned_examples(faces: Faces, count: int = 600, seed: int = 0) -> Examples:
    """Frontal faces under their own lights, set into procedural heads that are turned by any angle."""
    random, shape = np.random.default_rng(seed), (132, 108)  # the head at the region's scale
    heads = [head(10_000 + number, portrait=True).resized(shape) for number in range(8)]
    lights, crop = faces.known_lights(), np.s_[42:100, 29:79]
    subsets = lighting_subsets(lights)
    blend = np.pad(np.ones((48, 40), np.float32), 5, "linear_ramp")
    margins = ((8, 4), (18, 18))
    yaws, features = random.uniform(-50, 50, count), []
    for index, yaw in zip(
        random.choice(np.flatnonzero(subsets <= max(4, subsets.min())), count), yaws
    ):
        model, face = heads[random.integers(len(heads))], resize(faces.images[index], blend.shape)
        image = render(model, lights[index])[0] + 0.02 * model.albedo
        image *= face.mean() / image[crop].mean()
        image[crop] += blend * (disguise(face, random) - image[crop])
        image += random.random() ** 2 * model.albedo * face.mean()
        height = np.pad(model.height, margins, "edge")
        solid = turn((height > 0.5) * 1.0, height - height[63, 57], yaw)
        image = turn(np.pad(image, margins, "edge"), height - height[63, 57], yaw)
        features.append(
            _features(
                other_camera(image + (1 - solid) * (_wall(face, random) - image), random),
                _jitter(random),
            )
        )
    return np.array(features), yaws


class YawEstimator(Learned):
    """Two networks: one gives the yaw, and the other whether it is above `MAX_YAW`."""

    file = "pose.npz"

    @classmethod
    def fit(cls, examples: Iterable[Examples], seed: int = 0) -> Self:
        """Learn from `photo_examples` and `turned_examples`."""
        usable = [example for example in examples if len(example[1])]
        if not usable:
            raise ValueError("no face was found in the training photographs")
        features, yaws = (np.concatenate(part) for part in zip(*usable))
        both = np.outer(yaws, [1, -1]).ravel()
        features, size = features.reshape(len(both), -1), np.abs(both)
        # Labels at 60 degrees are the least reliable, so neither network learns from them.
        within, clear = size <= MAX_YAW - 10, np.abs(size - MAX_YAW) >= 10
        above = (both > MAX_YAW) * 1.0
        yaw = fit_network(
            features[within], both[within, None], 96, 1000, sharpness=1, penalty=1e-5, seed=seed
        )
        beyond = fit_network(
            features[clear], above[clear, None], 48, 500, sharpness=2, penalty=1e-5, seed=seed
        )
        return cls(yaw | {f"beyond_{name}": values for name, values in beyond.items()})

    def estimate(self, photo: ArrayLike) -> float:
        region, sign, profile = _region(photo)
        features = _features(region)
        seen, mirrored = run_network(self.coefficients, features)[:, 0]
        yaw = float(sign * (seen - mirrored) / 2)
        if (
            run_network(self.coefficients, features, "beyond_").max() > 0.75
            or profile
            and abs(yaw) < _LEAST_PROFILE
        ):
            raise PoseRangeError(f"the head seems turned beyond the range of ±{MAX_YAW} degrees")
        return float(np.clip(yaw, -MAX_YAW, MAX_YAW))


def estimate_yaw(photo: ArrayLike) -> float:
    """The largest face's yaw in degrees, positive with the nose toward the image's left."""
    return YawEstimator().estimate(photo)
