"""Whether an image is laid out as our aligned face, which the methods that edit or read light need.

A small network judges the edges' directions and the local contrast, which light changes little.
`notebooks/training/fit_layout.py` fits it. It needs no face models.
"""

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import to_gray
from ..core.filters import blur
from ..core.warps import resize
from .learned import run_network, shipped

SEEN_SHAPE = (32, 28)  # the smallest usual crop has no more
_POOLED_SHAPE = (16, 14)
_SURELY_NOT = -3  # log odds: refusing a true crop is the worse mistake


def layout_features(gray: np.ndarray) -> np.ndarray:
    """The network's input. An image with no detail gives zeros."""
    small = resize(gray, SEEN_SHAPE)
    tones = np.sqrt(np.maximum(small, 0) / (small.mean() + 1e-9))
    down, across = np.gradient(tones)
    energy = down**2 + across**2
    usual = energy + energy.mean() / 4 + 1e-4
    detail = tones - blur(tones, 1.7)
    contrast = detail / np.sqrt(blur(detail**2, 1.7) + np.mean(detail**2) / 4 + 1e-4)
    layers = [(across**2 - down**2) / usual, 2 * across * down / usual, contrast / 2]
    return resize(np.dstack(layers).astype(np.float32), _POOLED_SHAPE).ravel()


def layout_odds(image: ArrayLike) -> float:
    """The log odds that the eyes, nose and mouth lie about where the aligned face has them."""
    return float(run_network(shipped("layout.npz"), layout_features(to_gray(image)))[0])


def require_our_layout(image: ArrayLike) -> None:
    """Refuse an image that is plainly framed another way. One that shows too little passes."""
    if layout_odds(image) < _SURELY_NOT:
        raise ValueError(
            "this is not an aligned face as Yale B crops it: from the eyebrows to the chin, with "
            "the eyes near its sides. Leave aligned off, and the face is found in a whole "
            "photograph or a looser crop; align() makes the crop itself"
        )
