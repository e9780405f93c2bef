"""Brunelli's Eqs. 7-9: a reference face's change of light, warped onto another (notebook 07)."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ..api import aligned_face
from ..core.arrays import to_gray
from ..core.crop import FACE_SHAPE, LANDMARKS, PIXELS
from ..core.filters import as_bytes, blur, local_contrast
from ..core.warps import resize, sample
from .alignment import Aligner
from .hyperbf import HyperBFLight, modulate


def band_map(own: np.ndarray, other: np.ndarray) -> np.ndarray:
    """Each pixel's place in the other face, from four bands cut at the eyes, nose and mouth."""
    last = FACE_SHAPE[0] - 1
    here, there = [
        [0, LANDMARKS[0, 1], *np.sort(landmarks[2:, 1]), last] for landmarks in (own, other)
    ]
    return np.dstack([PIXELS[..., 0], np.interp(PIXELS[..., 1], here, there)]).astype(np.float32)


class BrunelliCompensator:
    """Evens out an aligned face by adding the light that a reference face would lack.

    `compensate(face)` returns it in grey, at its own size. This is the paper's method as written;
    `faceillum.compensate` does better.

    Parameters
    ----------
    diffuse : (H, W) array
        The reference: someone else's aligned face under diffuse light, in linear values.
    aligner : Aligner, optional
        Finds the nose and the mouth. By default it has the built-in people's templates.

    References
    ----------
    .. [1] Brunelli, "Estimation of Pose and Illuminant Direction for Face Processing",
           Eqs. 7-9.

    Examples
    --------
    >>> import faceillum as fi
    >>> from faceillum.shading import head
    >>> face = fi.render(head(1), fi.direction(50, 0))[0]
    >>> even = fi.BrunelliCompensator(head(2).albedo).compensate(face)
    >>> before, after = (image[:, 84:].mean() / image[:, :84].mean() for image in (face, even))
    >>> print(before < 0.5, after > 0.8)  # the shaded half's brightness over the lit half's
    True True
    """

    def __init__(self, diffuse: ArrayLike, aligner: Aligner | None = None) -> None:
        self.reference = aligned_face(diffuse, aligned=True)
        self.light = HyperBFLight(self.reference)
        self.aligner = aligner or Aligner()
        self.landmarks = self.aligner.features(self.reference)

    def correspondence(self, face: np.ndarray, relit: np.ndarray) -> np.ndarray:
        """Eq. 7's map M: four bands, refined by optical flow to the reference in the same light."""
        bands = band_map(self.aligner.features(face), self.landmarks)
        pair = [
            as_bytes(local_contrast(blur(one, 1) + 0.1 * one.mean(), 8))
            for one in (face, sample(relit, bands))
        ]
        flow = cv2.DISOpticalFlow_create(cv2.DISOPTICAL_FLOW_PRESET_FAST).calc(*pair, None)
        return sample(bands, PIXELS + blur(flow, 12))

    def compensate(self, image: ArrayLike) -> np.ndarray:
        """An aligned face under diffuse light, in grey."""
        face = aligned_face(image, aligned=True)
        relit = modulate(self.reference, self.light.predict([face]))[0]
        places = self.correspondence(face, relit)
        exposure = face.mean() / sample(relit, places).mean()
        corrected = np.maximum(face + exposure * sample(self.reference - relit, places), 0)
        return resize(corrected / max(1, corrected.max()), to_gray(image).shape)
