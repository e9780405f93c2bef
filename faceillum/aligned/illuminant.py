"""The light's direction from one photograph, by regression from synthesised examples (notebook 06)."""

from typing import Self

import numpy as np

from ..core.directions import unit
from ..core.filters import blur, edge_histograms
from ..core.parallel import each
from ..core.warps import resize
from ..data.faces import Faces
from ..shading.heads import head
from .augmentation import disguise, nudge, other_camera, room_light
from .kernels import fit_network, run_network
from .learned import Learned

DIFFUSE_BELOW = 0.3  # directionality under which a direction means little
_SHAPE = (96, 84)
_MIRROR = np.array([-1, 1, 1, 1])


def _features(face: np.ndarray) -> np.ndarray:
    """The coarse shading of a face of size `_SHAPE`, and where its edges lie and which way they face."""
    parts = (
        edge_histograms(face, (10, 9), floor=30),
        resize(np.sqrt(np.maximum(face, 0)), (16, 14)).ravel(),
    )
    return np.concatenate([part / (np.linalg.norm(part) + 1e-30) for part in parts])


def light_examples(faces: Faces, copies: int = 10, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
    """Features (N, copies, D) and targets (N, copies, 4) from each photograph: the light, and its share.

    Every copy nods the head, so the lights are continuous. Some add room light, disguises and other cameras.
    """
    height = resize(blur(head().height, 4), _SHAPE) / 2
    eye, mouth = height[22, 17], height[74, 42]
    relief = 1.1 * (
        height - eye - (mouth - eye) * (np.arange(96, dtype="f")[:, None] - 22) / (74 - 22)
    )

    def of_person(job: tuple[int, Faces]) -> tuple[np.ndarray, np.ndarray]:
        random, lights = np.random.default_rng([seed, job[0]]), job[1].known_lights()
        images = np.array([resize(image, _SHAPE) for image in job[1].images])
        rooms = [room_light(images, lights, random) for _ in range(8)]
        features, targets = [], []
        for index, copy in np.ndindex(len(images), copies):
            image, share, hard = images[index], 1.0, random.random() < 0.3
            if hard:
                room, share = rooms[random.integers(8)], np.clip(random.uniform(-0.15, 1.25), 0, 1)
                image = disguise(
                    float(share / image.mean()) * image + float((1 - share) / room.mean()) * room,
                    random,
                )
            image, rotation = nudge(image, relief, random)
            image = other_camera(image, random) if hard else image
            target = np.r_[rotation @ lights[index] * min(1, 4 * share), share]
            features.append(_features(image[:, ::-1] if copy % 2 else image))
            targets.append(target * _MIRROR if copy % 2 else target)
        return np.array(features), np.array(targets)

    made = each(of_person, enumerate(map(faces.of, faces.names)))
    order = np.argsort(np.argsort(faces.people, kind="stable"))
    features, targets = (
        np.concatenate(part).reshape(len(faces), copies, -1)[order] for part in zip(*made)
    )
    return features, targets


class LightEstimator(Learned):
    file = "illuminant.npz"

    @classmethod
    def fit(cls, features: np.ndarray, targets: np.ndarray, seed: int = 0) -> Self:
        """Learn from `light_examples`."""
        rows = features.reshape(-1, features.shape[-1])
        return cls(
            fit_network(
                rows, targets.reshape(-1, 4), 128, 2400, sharpness=2.5, penalty=1e-6, seed=seed
            )
        )

    def estimate(self, face: np.ndarray) -> tuple[np.ndarray, float]:
        """An aligned grey face's unit light, and the share of its brightness that comes from that light."""
        small = resize(face, _SHAPE)
        seen, mirrored = run_network(
            self.coefficients, np.array([_features(small), _features(small[:, ::-1])])
        )
        both = (seen + mirrored * _MIRROR) / 2
        return unit(both[:3]), float(np.clip(both[3], 0, 1))
