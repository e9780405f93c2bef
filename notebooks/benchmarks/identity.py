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

HAVE_DLIB = all(map(find_spec, ["dlib", "face_recognition_models"]))
_TO_CHIP = np.array([[0.62, 0, 23.2], [0, 0.62, 18]])  # an aligned crop's eyes, to where dlib's are
_CHIP = (150, 150)


@functools.cache
def _network() -> Any:
    import dlib

    # Importing that package needs pkg_resources, which setuptools no longer has.
    models = Path(find_spec("face_recognition_models").origin).with_name("models")
    return dlib.face_recognition_model_v1(str(models / "dlib_face_recognition_resnet_model_v1.dat"))


def exposed(image: np.ndarray) -> np.ndarray:
    """The image with its 99th percentile at white, as a camera would expose it."""
    return np.clip(image / np.percentile(image, 99), 0, 1).astype(np.float32)


def dlib_embeddings(crops: Iterable[np.ndarray]) -> np.ndarray:
    """Unit vectors (N, 128) of aligned crops, grey or RGB, each `exposed`.

    For a whole photograph, cut the crop at the same place before and after the change.
    """
    vectors = []
    for crop in crops:
        pixels = np.rint(255 * exposed(crop)).astype(np.uint8)
        chip = cv2.warpAffine(pixels, _TO_CHIP, _CHIP, borderMode=cv2.BORDER_REPLICATE)
        chip = chip if chip.ndim == 3 else np.dstack([chip] * 3)
        vectors.append(_network().compute_face_descriptor(chip))
    return unit_rows(np.array(vectors))


def d_prime(
    gallery: np.ndarray, enrolled: np.ndarray, probes: np.ndarray, people: np.ndarray
) -> float:
    """How far other people's distances lie above the same person's, in standard deviations."""
    distances = np.linalg.norm(probes[:, None] - gallery, axis=2)
    same = np.asarray(people)[:, None] == np.asarray(enrolled)
    own, others = distances[same], distances[~same]
    return float((others.mean() - own.mean()) / np.sqrt((own.var() + others.var()) / 2))
