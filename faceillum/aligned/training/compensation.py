"""Learning `Compensator`'s coefficients from photographs of people under many lights."""

import cv2
import numpy as np
from sklearn.neural_network import MLPRegressor

from ...core.crop import FACE_SHAPE
from ...core.directions import lighting_subsets
from ...core.filters import blur, local_contrast, unit_rows
from ...core.parallel import each
from ...core.warps import resize, warp
from ...data.faces import Faces
from ..augmentation import disguise, room_light
from ..frontal_regression import BASIS_SHAPE, pixel_features
from ..learned import Coefficients
from .networks import compact, fit_network, require_enough

_BASIS_SIZE = 24
_NETWORK = dict(hidden_layer_sizes=(64, 32), batch_size=512, learning_rate_init=4e-3)
_SOFT_SHARE = 0.3  # of the photographs get room light, a disguise and another tone curve
_DRIFT = 6  # pixels: how far a sitter may move between photographs


def learn_compensation(faces: Faces, pixels_each: int, seed: int) -> Coefficients:
    """The average face, its shading under any light, and the network."""
    require_enough(faces)
    lights, person = faces.known_lights(), list(map(faces.names.index, faces.people))
    if (lighting_subsets(lights[faces.nearest()]) > 1).any():
        raise ValueError("everyone needs a photograph lit from within 12 degrees of the camera")
    frontals = np.array([resize(image, FACE_SHAPE) for image in faces.images[faces.nearest()]])
    exposures = frontals.mean((1, 2), keepdims=True)
    average = np.mean(frontals / exposures, axis=0)
    small = np.array([resize(image, BASIS_SHAPE) for image in faces.images]) / exposures[person]
    model = {"average": (average + average[:, ::-1]) / 2, "basis": _shading_basis(small, lights)}
    rooms = [room_light(own.images, own.known_lights()) for own in map(faces.of, faces.names)]

    def example(index: int) -> tuple[np.ndarray, np.ndarray]:
        random = np.random.default_rng([seed, index])
        photo = target = resize(faces.images[index], FACE_SHAPE)
        if lighting_subsets(lights[index]) > 1:
            target = follow(frontals[person[index]], photo)
        if random.random() < _SOFT_SHARE:
            photo, target = _soften(photo, target, resize(rooms[person[index]], FACE_SHAPE), random)
        pixels = random.integers(0, photo.size, pixels_each)
        wanted = target / target.mean() - model["average"]
        return pixel_features(photo, model)[pixels], wanted.ravel()[pixels]

    features, targets = map(np.concatenate, zip(*each(example, range(len(faces)), local=True)))
    network = MLPRegressor(**_NETWORK, random_state=seed)
    return model | fit_network(features, targets, network, passes=7)


def _shading_basis(images: np.ndarray, lights: np.ndarray) -> np.ndarray:
    """Columns that span the square root of the average face under each light."""
    by_light = np.unique(lights.round(3), axis=0, return_inverse=True)[1]
    means = np.sqrt([images[by_light == light].mean(0) for light in range(by_light.max() + 1)])
    rows = unit_rows(np.concatenate([means, means[..., ::-1]]))
    return compact(np.linalg.svd(rows, full_matrices=False)[2][:_BASIS_SIZE].T)


def follow(moved: np.ndarray, onto: np.ndarray) -> np.ndarray:
    """One photograph of a sitting, shifted to where the person had drifted in another."""
    there, here = (local_contrast(blur(image, 1) + 0.02, 4) for image in (onto, moved))
    match = cv2.matchTemplate(there, here[_DRIFT:-_DRIFT, _DRIFT:-_DRIFT], cv2.TM_CCOEFF_NORMED)
    shift = np.subtract(cv2.minMaxLoc(match)[3], _DRIFT)
    return warp(moved, np.c_[np.eye(2), shift], FACE_SHAPE)


def _soften(
    photo: np.ndarray, target: np.ndarray, room: np.ndarray, random: np.random.Generator
) -> list[np.ndarray]:
    """A photograph and its target with the same room light, disguise and tone curve."""
    share, tone = np.clip(random.uniform(-0.3, 1.1), 0, 1), random.uniform(0.45, 1)
    shade = disguise(np.ones(FACE_SHAPE, np.float32), random)
    fill = (1 - share) * room / room.mean()
    mixed = [(share * image / image.mean() + fill) * shade for image in (photo, target)]
    return [image.astype(np.float32) ** tone for image in mixed]
