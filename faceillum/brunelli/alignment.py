"""Brunelli's Appendix B: eyes, nose and mouth located by generic templates (notebook 07)."""

import functools
from collections.abc import Iterable
from typing import Self

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ..core.crop import FACE_SHAPE, LANDMARKS, eyes_to_crop
from ..core.directions import direction
from ..core.filters import blur, local_contrast
from ..core.warps import apply, resize, warp, zoom
from ..data.faces import Faces
from ..portraits.finding.landmarks import eye_centres
from ..portraits.portrait import largest_portrait
from ..shading.heads import SKINS, head
from ..shading.rendering import render
from .templates import peak, similarity_map

# For each of LANDMARKS: how far its template reaches (x, y) in the crop, and the similarity that
# it forfeits for each squared pixel from its usual place.
_REACHES = np.array([(24, 16), (24, 16), (32, 16), (44, 16)])
_STIFFNESSES = [1e-3, 1e-3, 2e-4, 2e-4]
_COARSE, _FINE = 4, 2  # how many times smaller than the crop each search is
_RADII = {_COARSE: 3, _FINE: 2}  # of each search, in its own pixels
_MARGIN = 16

Templates = dict[int, np.ndarray]  # an average face's local contrast, for each search


def _contrast(image: np.ndarray, shrink: int) -> np.ndarray:
    """Local contrast of an image that is `shrink` times smaller than the crop's scale."""
    return local_contrast(blur(image, 0.7) + 0.03 * image.mean(), 8 / shrink)


def _templates(faces: Iterable[np.ndarray]) -> Templates:
    """The faces' mean local contrast, made symmetric."""
    faces, templates = list(faces), {}
    for shrink in _RADII:
        shape = (FACE_SHAPE[0] // shrink, FACE_SHAPE[1] // shrink)
        mean = np.mean([_contrast(resize(face, shape), shrink) for face in faces], axis=0)
        templates[shrink] = (mean + mean[:, ::-1]) / 2
    return templates


@functools.cache
def _built_in_templates() -> Templates:
    lights = direction([0, 30, 0], [0, 0, 30])
    return _templates(np.concatenate([render(head(seed), lights) for seed in range(SKINS)]))


class Aligner:
    """Locates the eyes, the nose and the mouth by generic templates.

    The templates average the built-in people, until `fit` averages others. They search only near
    a first guess: `features` starts from the aligned crop's usual places, and `locate` from the
    eyes of `find_portraits`, so it needs the face models. Both return (4, 2) places as (x, y) in
    pixels: the eye on the image's left, the other eye, the nose and the mouth.

    References
    ----------
    .. [1] Brunelli, "Estimation of Pose and Illuminant Direction for Face Processing",
           Appendix B.

    Examples
    --------
    >>> import faceillum as fi
    >>> from faceillum.shading import head
    >>> face = fi.render(head(1), fi.direction(20, 10))[0]
    >>> left_eye, right_eye, nose, mouth = fi.Aligner().features(face)
    >>> print(abs(left_eye - [34.5, 44.5]).max() < 3, nose[1] < mouth[1])
    True True
    """

    def __init__(self) -> None:
        self.templates = _built_in_templates()

    def fit(self, faces: Faces) -> Self:
        """Make the templates from these people's most frontally lit photographs."""
        self.templates = _templates(faces.images[faces.nearest()])
        return self

    def locate(self, photo: ArrayLike) -> np.ndarray:
        """The largest face's features (4, 2) in the photograph's pixels, ordered as `LANDMARKS`.

        The fitted head says where to look.
        """
        portrait = largest_portrait(photo)
        return self.features(portrait.photo, eyes_to_crop(eye_centres(portrait.landmarks)))

    def features(self, photo: np.ndarray, matrix: np.ndarray | None = None) -> np.ndarray:
        """The four features of a crop, or of a photograph that `matrix` takes nearly to the crop.

        Each is sought with Eq. 19 at a quarter of the crop's size, then with Eq. 20 too at half.
        """
        matrix = np.eye(2, 3) if matrix is None else matrix
        found = LANDMARKS.copy()
        for shrink, template in self.templates.items():
            shape = (template.shape[0] + 2 * _MARGIN, template.shape[1] + 2 * _MARGIN)
            contrast = _contrast(warp(photo, zoom(matrix, shrink, _MARGIN), shape), shrink)
            for feature, guess in enumerate(found):
                found[feature] = self._search(contrast, shrink, feature, guess)
        return apply(cv2.invertAffineTransform(matrix), found)

    def _search(
        self, contrast: np.ndarray, shrink: int, feature: int, guess: np.ndarray
    ) -> np.ndarray:
        """The best place for one feature near a guess, in the crop's pixels."""
        usual, reach, radius = LANDMARKS[feature], _REACHES[feature], _RADII[shrink]
        (left, top), (right, bottom) = np.rint([usual - reach, usual + reach]).astype(int) // shrink
        template = self.templates[shrink][top:bottom, left:right]
        first_shift = np.rint((guess - usual) / shrink).astype(int) - radius
        x, y = _MARGIN + first_shift + (left, top)
        around = contrast[y:, x:][: bottom - top + 2 * radius, : right - left + 2 * radius]
        scores = similarity_map(around, template)
        if shrink == _FINE:
            scores = (scores + similarity_map(around, template, deformable=True)) / 2
        down, across = shrink * (np.indices(scores.shape) + first_shift[::-1, None, None])
        scores = scores - _STIFFNESSES[feature] * (down**2 + across**2)
        return usual + shrink * (first_shift + peak(scores))
