"""Whether a change of light keeps people apart, for a deep face model: dlib's ResNet.

It needs the packages `dlib` and `face-recognition-models`. A face takes about 0.1 s.

    treated = [dlib_embeddings(map(treat, part.images)) for part in (frontal, side_lit)]
    d_prime(treated[0], frontal.people, treated[1], side_lit.people)
"""

import functools
from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from faceillum.core import unit_rows
from faceillum.core.crop import LANDMARKS, eyes_to_crop

HAVE_DLIB = all(map(find_spec, ["dlib", "face_recognition_models"]))
_TO_CHIP = np.array([[0.62, 0, 23.2], [0, 0.62, 18]])  # an aligned crop's eyes, to where dlib's are
_CHIP = (150, 150)


@functools.cache
def _network() -> Any:
    import dlib

    # Importing that package needs pkg_resources, which setuptools no longer has.
    models = Path(find_spec("face_recognition_models").origin).with_name("models")
    return dlib.face_recognition_model_v1(str(models / "dlib_face_recognition_resnet_model_v1.dat"))


def embedding(photo: np.ndarray, eyes: np.ndarray) -> np.ndarray:
    """The unit vector of the face with these eyes, exposed to its chip's 99th percentile.

    The chip is wider than an aligned crop. Give the whole photograph where there is one: beyond a
    picture its last pixels are drawn out into bands, which the network takes for part of the face.
    """
    matrix = _TO_CHIP @ np.vstack([eyes_to_crop(eyes), [0, 0, 1]])
    chip = cv2.warpAffine(np.float32(photo), matrix, _CHIP, borderMode=cv2.BORDER_REPLICATE)
    pixels = cv2.convertScaleAbs(chip, alpha=255 / np.percentile(chip, 99))
    pixels = pixels if pixels.ndim == 3 else np.dstack([pixels] * 3)
    return unit_rows(np.array([_network().compute_face_descriptor(pixels)]))[0]


def dlib_embeddings(crops: Iterable[np.ndarray]) -> np.ndarray:
    """Unit vectors (N, 128) of aligned crops, grey or RGB."""
    return np.array([embedding(crop, LANDMARKS[:2]) for crop in crops])


def d_prime(
    gallery: np.ndarray, enrolled: np.ndarray, probes: np.ndarray, people: np.ndarray
) -> float:
    """How far other people's distances lie above the same person's, in standard deviations."""
    distances = np.linalg.norm(probes[:, None] - gallery, axis=2)
    same = np.asarray(people)[:, None] == np.asarray(enrolled)
    own, others = distances[same], distances[~same]
    return float((others.mean() - own.mean()) / np.sqrt((own.var() + others.var()) / 2))
