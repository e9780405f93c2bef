"""Soft frontal light for the faces that need it."""

from collections.abc import Sequence

import numpy as np

from ...core.warps import resize
from .edits import GOOD_FIT, POOR_FIT, Face, Relit, edited

MODELLING = 0.1  # of the old light is kept, as a photographer's fill keeps it: it shows the person
_UNEVEN = (1e-9, 0.35)  # stops, over which a correction sets in. At 0 a face is left alone
_BLACK = (0.1, 0.6)  # shares of the skin in black shadow, over which a correction is held back


def compensate_faces(
    portraits: Sequence[Face], strength: float = 1, keep_type: bool = False
) -> Relit:
    """One photograph with these of its faces in soft frontal light. Evenly lit ones stay."""
    return edited(portraits, _plan, strength, keep_type)


def _plan(face: Face) -> tuple[np.ndarray, float, str]:
    parts = face.parts
    need = np.interp(parts.unevenness, _UNEVEN, [0.2, 1], left=0)
    limits = {
        "the light is nearly even" if need else "the light is already even": need,
        POOR_FIT: np.interp(face.quality, [0, GOOD_FIT], [0, 1]),
        "part of the face is in black shadow: check it": np.interp(parts.black, _BLACK, [1, 0.7]),
    }
    frontal = resize(parts.frontal, parts.shading.shape)
    filled = frontal * (parts.shading / frontal) ** np.float32(MODELLING)
    return filled, float(np.prod([*limits.values()])), min(limits, key=limits.__getitem__)
