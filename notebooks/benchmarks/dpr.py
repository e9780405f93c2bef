"""The benchmarks' peer: Deep Single Portrait Image Relighting (Zhou and others, ICCV 2019).

It needs PyTorch, and a folder with its makers' `defineHourglass_512_gray_skip.py` and
`trained_model_03.t7`.
"""

import runpy
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from faceillum.core.crop import LANDMARKS
from faceillum.shading.harmonics import spherical_harmonics

_SIZE, _EYE_DISTANCE = 512, 128
_STRENGTH = 1.2  # of a lamp's harmonics: the best of three on Yale B
_FILL = 0.42  # on the constant term: the best of three on real colour flashes

Network = Callable[[np.ndarray, np.ndarray], np.ndarray]


def load_dpr(folder: str | Path, with_fill: bool = False) -> Network:
    """A function of a float32 lightness image (512, 512) in 0..1, and a light.

    `with_fill` halves the lamp and adds even light, which suits a truth that has some.
    """
    import torch

    model = runpy.run_path(str(Path(folder, "defineHourglass_512_gray_skip.py")))["HourglassNet"]()
    model.load_state_dict(torch.load(Path(folder, "trained_model_03.t7"), map_location="cpu"))
    model.eval()

    def relight(lightness: np.ndarray, light: np.ndarray) -> np.ndarray:
        x, y, z = light  # its y points away from the camera, and its z up
        harmonics = (_STRENGTH * spherical_harmonics([x, -z, y])).astype(np.float32)
        if with_fill:
            harmonics = harmonics / 2 + np.float32(_FILL) * (np.arange(9) == 0)
        inputs = lightness[None, None], harmonics.reshape(1, 9, 1, 1)
        with torch.no_grad():
            return model(*map(torch.from_numpy, inputs), 0)[0][0, 0].numpy()

    return relight


def relight_crop(network: Network, face: np.ndarray, light: np.ndarray) -> np.ndarray:
    """An aligned face, relit at the size and place at which the network expects a face."""
    scale = _EYE_DISTANCE / (LANDMARKS[1, 0] - LANDMARKS[0, 0])
    matrix = np.c_[scale * np.eye(2), (_SIZE / 2, 0.45 * _SIZE) - scale * LANDMARKS[:2].mean(0)]
    framed = cv2.warpAffine(face, matrix, (_SIZE, _SIZE), borderMode=cv2.BORDER_REPLICATE)
    return cv2.warpAffine(
        network(framed, light), cv2.invertAffineTransform(matrix), face.shape[::-1]
    )
