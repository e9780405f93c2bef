"""Faces that a photograph's left or right edge cuts in half. A mirror there makes them whole."""

from collections.abc import Iterator

import numpy as np

from ..portraits.finding.detection import detect
from ..portraits.finding.frames import Frame, pyramid_of
from ..portraits.finding.landmarks import FRAME_MARGIN
from ..portraits.finding.models import FAR_FACES
from ..portraits.finding.verification import Detection, verify
from ..portraits.portrait import Box

_ROWS = 1000  # the copy that is searched is the largest with no more
_VIEWS = [(0.5, 1), (0.26, 0.55), (0.74, 0.55)]  # middles and sides, in heights of the picture
_ON_THE_MIRROR = 0.15  # of a face's frame: farther off is a whole face, or its reflection
_LEAST_LOGIT, _SUPPORT = -0.5, 0  # mirrored clutter has a support of -4 at the most


def half_faces(photo: np.ndarray, found: list[Detection]) -> Iterator[Box]:
    """The boxes of those that are upright, and not among the faces already `found`."""
    levels = pyramid_of(photo)
    small = next((level for level in levels if len(level) <= _ROWS), levels[-1])
    step = len(photo) / len(small)
    taken, width = [one.frame for one in found], len(small) // 2 + 1
    for edge, strip in [(0, small[:, :width]), (photo.shape[1], small[:, -width:][:, ::-1])]:
        pyramid, seam = pyramid_of(np.hstack([strip[:, ::-1], strip])), strip.shape[1] - 0.5
        views = [Frame(seam, y * len(strip), side * len(strip)) for y, side in _VIEWS]
        for candidate in detect(pyramid, views, FAR_FACES):
            x, y, side, *_ = candidate.frame
            place = Frame(edge, step * y, step * side)
            is_likely = candidate.logit > _LEAST_LOGIT and abs(x - seam) < _ON_THE_MIRROR * side
            is_new = is_likely and not any(map(place.is_at, taken))
            if is_new and verify(pyramid, candidate).support > _SUPPORT:
                taken.append(place)
                half = place.side / FRAME_MARGIN / 2
                yield Box(edge - half, place.y - half, edge + half, place.y + half)
