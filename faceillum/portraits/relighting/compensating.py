"""Soft frontal light for the faces that need it."""

from collections.abc import Sequence

import numpy as np

from .edits import GOOD_FIT, POOR_FIT, Face, Relit, edited

_UNEVEN = (1e-9, 0.2)  # stops, over which a correction sets in. At 0 a face is left alone


def compensate_faces(
    portraits: Sequence[Face], strength: float = 1, keep_type: bool = False
) -> Relit:
    """One photograph with these of its faces in soft frontal light. Evenly lit ones stay."""

    def plan(face: Face) -> tuple[np.ndarray, float, str]:
        need = float(np.interp(face.parts.unevenness, _UNEVEN, [0.2, 1], left=0))
        trust = float(np.interp(face.quality, [0, GOOD_FIT], [0, 1]))
        even = "the light is nearly even" if need else "the light is already even"
        return face.parts.frontal, need * trust, even if need <= trust else POOR_FIT

    return edited(portraits, plan, strength, keep_type)
