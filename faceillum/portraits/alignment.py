"""From a whole photograph to Yale B's crop: eyes, nose and mouth by generic templates (notebook 07)."""

from typing import Self

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ..aligned.augmentation import disguise, other_camera, surround
from ..aligned.learned import Coefficients, Learned, predict, ridge
from ..core.arrays import as_photo, require_light
from ..core.crop import FACE_SHAPE, LANDMARKS, crop_matrix
from ..core.directions import lighting_subsets
from ..core.filters import blur, edge_histograms, local_contrast
from ..core.parallel import each
from ..core.warps import apply, resize, warp, zoom
from ..data.faces import Faces
from ..data.synthetic import turn
from ..shading.heads import head
from .detection import find_face, leans_left
from .templates import peak, similarity_map

_TEMPLATE_REACH = [(24, 16), (24, 16), (32, 16), (44, 16)]
_STIFFNESS = [1e-3, 1e-3, 2e-4, 2e-4]  # similarity lost per squared pixel from the usual place
_EYES_IN_BOX = np.array([[-0.18, -0.115], [0.18, -0.115]])
_STEP_SPREADS = (14, 7)  # how far off each regression step's examples start, in the crop's pixels
_PENALTY = 0.01


def _contrast(image: np.ndarray, shrink: int) -> np.ndarray:
    """Local contrast of an image that is `shrink` times smaller than the crop's scale."""
    return local_contrast(blur(image, 0.7) + 0.03 * image.mean(), max(8 / shrink, 1.5))


def _eye_features(photo: np.ndarray, eyes: np.ndarray) -> np.ndarray:
    return edge_histograms(warp(photo, zoom(crop_matrix(eyes), 3.5), (56, 48)), (12, 10))


def _templates(faces: list[np.ndarray]) -> Coefficients:
    """The faces' mean local contrast, made symmetric, at two sizes."""
    means = {
        f"by{shrink}": np.mean(
            [_contrast(resize(face, (192 // shrink, 168 // shrink)), shrink) for face in faces], 0
        )
        for shrink in (2, 4)
    }
    return {name: (mean + mean[:, ::-1]) / 2 for name, mean in means.items()}


class Aligner(Learned):
    """A few regression steps bring the detector's box to the face; generic templates then find its features."""

    file = "alignment.npz"

    @classmethod
    def fit(cls, faces: Faces, examples: int = 4000, seed: int = 0) -> Self:
        """Learn from aligned faces with lights: templates from averages, and steps from displaced copies."""
        subsets = lighting_subsets(faces.known_lights())
        frontal = [resize(image, FACE_SHAPE) for image in faces.images[faces.nearest()]]
        model = cls(_templates(frontal))
        found = np.array([model.features(image)[:2] for image in frontal])
        eyes = dict(zip(faces.names, found - found.mean(0) + LANDMARKS[:2]))
        lit = np.flatnonzero(subsets <= max(3, subsets.min()))
        model = cls(
            _templates(
                [
                    warp(
                        resize(faces.images[i], FACE_SHAPE),
                        crop_matrix(eyes[faces.people[i]]),
                        FACE_SHAPE,
                    )
                    for i in lit
                ]
            )
        )

        small = np.array([resize(image, (64, 56)) for image in faces.images])
        usable, margin = np.flatnonzero(subsets <= max(4, subsets.min())), 20
        height = resize(blur(head().height, 4), (64, 56)) / 3
        height = np.pad(height - height[14, 11], margin, "edge")

        def example(number: int) -> tuple[list[np.ndarray], list[np.ndarray]]:
            random = np.random.default_rng([seed, number])
            index = random.choice(usable)
            own = np.flatnonzero(faces.people == faces.people[index])
            image = small[index] + 3 * random.random() ** 2 * small[random.choice(own, 6)].mean(0)
            truth = (eyes[faces.people[index]] + 0.5) / 3 - 0.5 + margin
            image, middle = (
                surround(disguise(image, random), margin, random),
                (height.shape[1] - 1) / 2,
            )
            if random.random() < 0.5:
                image, truth = cv2.flip(image, 1), truth[::-1] * [-1, 1] + [2 * middle, 0]
            if random.random() < 0.5:
                yaw = random.uniform(-45, 45)
                image = turn(image, height, yaw, float(image.mean()))
                truth[:, 0] = middle + (truth[:, 0] - middle) * np.cos(np.radians(yaw) * 0.6)
            image, seen, wanted = other_camera(image, random), [], []
            for spread in _STEP_SPREADS:
                shift, stretch = random.normal(0, spread / 3, (2, 2)) * [[0.8, 0.8], [0.5, 0.7]]
                guess = truth + [shift - stretch, shift + stretch]
                seen.append(_eye_features(image, guess))
                wanted.append(apply(crop_matrix(guess), truth).ravel())
            return seen, wanted

        features, targets = map(np.array, zip(*each(example, range(examples), local=True)))
        steps = [
            ridge(features[:, step], targets[:, step], _PENALTY)
            for step in range(len(_STEP_SPREADS))
        ]
        model.coefficients["steps"] = np.array(steps)
        return model

    def features(self, photo: np.ndarray, matrix: np.ndarray | None = None) -> np.ndarray:
        """The four landmarks of a crop, or of a photograph that `matrix` takes nearly to the crop.

        Each is sought with Eq. 19 at a quarter of the crop's size, then with Eq. 20 too at half of it.
        """
        matrix, found, margin = np.eye(2, 3) if matrix is None else matrix, LANDMARKS.copy(), 16
        for shrink, radius in ((4, 3), (2, 2)):
            average, frame = self.coefficients[f"by{shrink}"], zoom(matrix, shrink, margin)
            contrast = _contrast(
                warp(photo, frame, tuple(np.add(average.shape, 2 * margin))), shrink
            )
            for point, usual, reach, stiffness in zip(
                found, LANDMARKS, _TEMPLATE_REACH, _STIFFNESS
            ):
                (left, top), (right, bottom) = (
                    np.rint([usual - reach, usual + reach]).astype(int) // shrink
                )
                x, y = start = np.rint((point - usual) / shrink).astype(int) - radius
                around = contrast[margin + y + top :, margin + x + left :]
                around = around[: bottom - top + 2 * radius, : right - left + 2 * radius]
                scores = similarity_map(around, average[top:bottom, left:right])
                if shrink == 2:
                    scores = (
                        scores
                        + similarity_map(around, average[top:bottom, left:right], deformable=True)
                    ) / 2
                down, across = shrink * (np.indices(scores.shape) + start[::-1, None, None])
                point[:] = usual + shrink * (
                    start + peak(scores - stiffness * (down**2 + across**2))
                )
        return apply(cv2.invertAffineTransform(matrix), found)

    def locate(self, photo: ArrayLike) -> np.ndarray:
        """The largest face's landmarks (4, 2) in the photograph's pixels, ordered as `LANDMARKS`."""
        pixels = require_light(as_photo(photo))
        if not leans_left(pixels):
            return self.locate(cv2.flip(pixels, 1))[[1, 0, 2, 3]] * [-1, 1] + [
                pixels.shape[1] - 1,
                0,
            ]
        frame = find_face(pixels).frame(160, (256, 256))
        region, eyes = warp(pixels, frame, (256, 256)), 127.5 + 160 * _EYES_IN_BOX
        for step in self.coefficients["steps"]:
            moved = predict(step, _eye_features(region, eyes)).reshape(2, 2)
            eyes = apply(cv2.invertAffineTransform(crop_matrix(eyes)), moved)
        return apply(cv2.invertAffineTransform(frame), self.features(region, crop_matrix(eyes)))

    def matrix(self, photo: np.ndarray, eyes: ArrayLike | None = None) -> np.ndarray:
        """The map from a checked photograph to the crop."""
        if eyes is None:
            return crop_matrix(self.locate(photo)[:2])
        matrix, points = crop_matrix(eyes), np.asarray(eyes)
        if (points < -0.5).any() or (points > photo.shape[1::-1]).any():
            raise ValueError(
                f"the eyes lie outside the {photo.shape[1]} x {photo.shape[0]} photograph; give (x, y)"
            )
        return matrix

    def align(self, photo: ArrayLike, eyes: ArrayLike | None = None) -> np.ndarray:
        pixels = as_photo(photo)
        return require_light(warp(pixels, self.matrix(pixels, eyes), FACE_SHAPE), "the face")
