"""Which pixels around a face belong to a person."""

import numpy as np

from .frames import Frame
from .models import PERSON, run_network

MASK_SIZE = 256


def person_mask(photo: np.ndarray, frame: Frame) -> np.ndarray:
    """The probability of a person at each pixel of the frame, cut out at `MASK_SIZE`."""
    return run_network(PERSON, frame.cut(photo, MASK_SIZE, judged=0.5))[0][..., 0]
