"""An edited picture gets back the alpha that was taken off at the door."""

from typing import Any

import numpy as np

from ..core.arrays import full_scale, split_alpha, transparent


def has_alpha(image: Any) -> bool:
    return np.shape(image)[2:] in ((2,), (4,))


def with_alpha(edited: np.ndarray, given: Any) -> np.ndarray:
    """Float32 `edited` with the alpha of the image that was `given`, and what that hides."""
    if not has_alpha(given):
        return edited
    stored = np.asarray(given)
    colours, alpha = split_alpha(np.divide(stored, full_scale(stored), dtype=np.float32))
    assert alpha is not None
    hidden = transparent(alpha)
    edited[hidden] = colours[hidden]
    return np.dstack([edited, alpha])
