"""Relighting a face from the front, by regression on local contrast at several scales (notebook 07).

A small network predicts each pixel of the frontally lit face from the photograph's contrast there,
the same at the mirror-image pixel, and the contrast that an average face has under the same light.
"""

from typing import Self

import cv2
import numpy as np

from ..core.crop import FACE_SHAPE
from ..core.directions import FRONTAL, angle_between, lighting_subsets
from ..core.filters import blur, local_contrast, unit_rows
from ..core.parallel import each, single_threaded_blas
from ..core.warps import resize, warp
from ..data.faces import Faces
from .augmentation import disguise, room_light
from .illuminant import LightEstimator
from .learned import Coefficients, Learned, compact, predict

_SCALES = (0.8, 1.6, 3.2, 7, 16)
_BASIS_SHAPE, _BASIS_SIZE = (96, 84), 24
_LAYERS = (64, 32)
# The weight of a difference from the average face: less toward the rim, where hair and shadows vary.
_TRUST = np.interp(np.hypot(*np.mgrid[-1:1:192j, -1:1:168j]), [0.75, 1.2], [1, 0.6]).astype(
    np.float32
)
_KEPT = 0.3  # share of a well-lit face that bypasses the network
_SOFT_SHARE = 0.3  # of the training photographs that get room light and another tone curve


def _bands(
    image: np.ndarray, scales: tuple[float, ...]
) -> tuple[list[np.ndarray], list[np.ndarray]]:
    """The logarithm blurred at each scale, and the differences between neighbouring scales."""
    levels = [np.log(image + 0.03)]
    levels += [blur(levels[0], sigma) for sigma in scales]
    return levels, [4 * (fine - coarse) for fine, coarse in zip(levels, levels[1:])]


def _features(face: np.ndarray, model: Coefficients) -> np.ndarray:
    """One row for each pixel of an aligned face."""
    face = np.maximum(face, 0) / face.max()
    face /= np.sqrt(np.mean(face**2))
    shading = (np.sqrt(resize(face, _BASIS_SHAPE)).ravel() @ model["basis"]) @ model["basis"].T
    expected = resize(np.maximum(shading, 0).reshape(_BASIS_SHAPE) ** 2, FACE_SHAPE)
    (levels, bands), (expected_levels, expected_bands) = (
        _bands(face, _SCALES),
        _bands(expected, _SCALES[1:]),
    )
    paired = [*bands[1:], *expected_bands, levels[2] / 2, levels[5] / 2, expected_levels[0] / 2]
    own = [bands[0], face / 2, np.sqrt(blur(bands[3] ** 2, 3))]
    place = [model["average"] - 1, *_bands(model["average"], (2, 6))[1]]
    place += [np.abs(np.linspace(-1, 1, 168)), np.linspace(-1, 1, 192)[:, None]]
    overall = [
        4 * face.mean() - 3,
        2 * np.abs(face - face[:, ::-1]).mean() - 1,
        2 * np.abs(face - model["average"]).mean(),
    ]
    planes = [*paired, *(plane[:, ::-1] for plane in paired), *own, *place, *overall]
    return np.array(np.broadcast_arrays(*planes), np.float32).reshape(len(planes), -1).T


def _follow(frontal: np.ndarray, photo: np.ndarray, reach: int = 6) -> np.ndarray:
    """The frontal photograph shifted to where the person had drifted in the other one."""
    moved, still = (local_contrast(blur(image, 1) + 0.02, 4) for image in (photo, frontal))
    match = cv2.matchTemplate(moved, still[reach:-reach, reach:-reach], cv2.TM_CCOEFF_NORMED)
    return warp(frontal, np.c_[np.eye(2), np.subtract(cv2.minMaxLoc(match)[3], reach)], FACE_SHAPE)


def _split(face: np.ndarray, average: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A face as a multiple of the average face plus a constant, and the rest, which is the person's own.

    Differences from the average that are broad, or lie at the rim, are partly leftover lighting, and are damped.
    """
    difference = face - average
    face = average + _TRUST * (difference - 0.3 * blur(difference, 8))
    pattern = average - average.mean()
    shared = face.mean() + pattern * (np.vdot(face, pattern) / np.vdot(pattern, pattern))
    return shared, face - shared


class Compensator(Learned):
    """The relighting network, and the light estimator that says how much of it a face needs."""

    file = "compensation.npz"

    def __init__(
        self, coefficients: Coefficients | None = None, light: LightEstimator | None = None
    ) -> None:
        super().__init__(coefficients)
        self.light = light or LightEstimator()

    @classmethod
    def fit(
        cls, faces: Faces, light: LightEstimator, pixels_each: int = 600, seed: int = 0
    ) -> Self:
        """Learn from aligned faces with lights, among them a frontal one for each person."""
        from sklearn.neural_network import MLPRegressor

        lights, person = faces.known_lights(), np.searchsorted(faces.names, faces.people)
        frontals = np.array([resize(image, FACE_SHAPE) for image in faces.images[faces.nearest()]])
        exposures = frontals.mean((1, 2))
        average = np.mean(frontals / exposures[:, None, None], axis=0)
        by_light = np.unique(lights.round(3), axis=0, return_inverse=True)[1]
        small = (
            np.array([resize(image, _BASIS_SHAPE) for image in faces.images])
            / exposures[person, None, None]
        )
        means = np.sqrt([small[by_light == light].mean(0) for light in range(by_light.max() + 1)])
        basis = np.linalg.svd(
            unit_rows(np.concatenate([means, means[..., ::-1]])), full_matrices=False
        )[2]
        model = {
            "average": (average + average[:, ::-1]) / 2,
            "basis": compact(basis[:_BASIS_SIZE].T),
        }
        rooms = [
            resize(room_light(own.images, own.known_lights()), FACE_SHAPE)
            for own in map(faces.of, faces.names)
        ]

        def example(index: int) -> tuple[np.ndarray, np.ndarray]:
            random = np.random.default_rng([seed, index])
            photo = resize(faces.images[index], FACE_SHAPE)
            target = (
                photo
                if lighting_subsets(lights[index]) == 1
                else _follow(frontals[person[index]], photo)
            )
            if random.random() < _SOFT_SHARE:
                share, tone = np.clip(random.uniform(-0.3, 1.1), 0, 1), random.uniform(0.45, 1)
                shade = disguise(np.ones(FACE_SHAPE, np.float32), random)
                room = (1 - share) * rooms[person[index]] / rooms[person[index]].mean()
                photo, target = (
                    ((share * one / one.mean() + room) * shade).astype("f") ** tone
                    for one in (photo, target)
                )
            pixels = random.integers(0, photo.size, pixels_each)
            return _features(photo, model)[pixels], (
                target / target.mean() - model["average"]
            ).ravel()[pixels]

        features, targets = map(np.concatenate, zip(*each(example, range(len(faces)), local=True)))
        network = MLPRegressor(
            hidden_layer_sizes=_LAYERS,
            batch_size=min(512, len(targets)),
            learning_rate_init=4e-3,
            random_state=seed,
        )
        with single_threaded_blas():
            for _ in range(7):
                network.partial_fit(features, targets)
            # The mean of the weights along one more pass is steadier than the weights at its end.
            layers = []
            for part in np.array_split(
                np.random.default_rng(seed).permutation(len(targets)), max(1, len(targets) // 8192)
            ):
                network.partial_fit(features[part], targets[part])
                layers.append(
                    [np.vstack(layer) for layer in zip(network.coefs_, network.intercepts_)]
                )
        for number, layer in enumerate(zip(*layers)):
            model[f"layer{number}"] = np.mean(layer, axis=0, dtype=np.float32)
        parts = [
            _split(cls(model, light)._regress(frontal), model["average"]) for frontal in frontals
        ]
        model["individuality"] = np.array(
            np.median([own.std() / shared.std() for shared, own in parts])
        )
        return cls(model, light)

    def _regress(self, face: np.ndarray) -> np.ndarray:
        def layers(values: np.ndarray) -> np.ndarray:
            for number in range(len(_LAYERS)):
                values = predict(self.coefficients[f"layer{number}"], values)
                np.maximum(values, 0, out=values)
            return predict(self.coefficients[f"layer{len(_LAYERS)}"], values)

        strips = np.split(
            _features(face, self.coefficients), 24
        )  # small enough to stay in the cache
        return self.coefficients["average"] + np.concatenate(list(map(layers, strips))).reshape(
            FACE_SHAPE
        )

    def relight(self, face: np.ndarray, for_comparison: bool = True) -> np.ndarray:
        """An aligned grey face (192, 168) under frontal light, as bright as its well-lit parts were.

        Regression draws faces toward the average, and correlation favours whoever is nearest to it. So
        `for_comparison` strengthens what is a side-lit face's own, and sets well-lit faces about equally
        far from the average. Otherwise those are left alone, as diffusely lit ones always are.
        """
        light, share = self.light.estimate(face)
        need, relit = np.interp(share, [0.25, 0.6], [0, 1]), self._regress(face)
        oblique = np.interp(angle_between(light, FRONTAL), [10, 30], [0, 1])
        if for_comparison:
            relit += float(_KEPT * (1 - oblique)) * (face / face.mean() - relit)
            shared, own = _split(relit, self.coefficients["average"])
            strength = self.coefficients["individuality"] * shared.std() / (own.std() + 1e-20)
            levelled, strengthened = (
                float(np.clip(strength, 0.6, 1.6)) * own,
                0.75 * (own + blur(own, 1.5)),
            )
            relit = shared + levelled + float(oblique) * (strengthened - levelled)
        else:
            need *= oblique
        lit, relit = blur(face / face.max(), 4) ** 2, np.maximum(relit, 0)
        return face + float(need) * (relit * (np.vdot(lit, face) / np.vdot(lit, relit)) - face)
