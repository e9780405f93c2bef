"""How far a change of light goes: over the head, or the whole person, so that shoulders match."""

from collections.abc import Sequence

import cv2
import numpy as np

from ...core.smoothing import ramp
from ...core.warps import apply, resize
from ..finding.frames import Frame
from .cutting import cut_bytes, in_photo, person_mask
from .decomposition import Decomposition
from .head_maps import CM, SIDE, SIZE
from .neighbours import lead_of, others_in
from .outline import Array, Outline, outline_of
from .tones import to_light

REACH = (54, 40)  # centimetres from the head's middle, between which a change of light sets in
_NARROW = 6  # centimetres of photograph around the head's frame, which need no network


def head_outline(photo: np.ndarray, parts: Decomposition) -> Outline:
    """For a change that fades out below the neck."""
    light = resize(parts.albedo * parts.shading, (SIZE, SIZE))
    return outline_of(photo, parts.frame, light, resize(parts.matte, light.shape), parts.reach)


def person_outline(
    photo: np.ndarray, parts: Decomposition, face: Frame | None = None, others: Sequence[Frame] = ()
) -> Outline:
    """Down to about the waist. It leaves out the people whose faces are `others`."""
    frame, picture, matte = _rough_person(photo, parts)
    if face and others:
        matte *= ~others_in(picture, matte > 0.02, lead_of(frame, face, others))
    pieces, reach = cv2.connectedComponents(np.uint8(matte > 0.02))[1], SIZE // 6
    middle = np.s_[len(matte) // 2 - reach : len(matte) // 2 + reach,] * 2
    matte *= pieces == np.bincount(pieces[middle].flat, matte[middle].flat).argmax()
    fade = ramp(abs(np.arange(len(matte), dtype=np.float32) - len(matte) / 2) / CM, *REACH)
    return outline_of(photo, frame, to_light(picture), matte, np.outer(fade, fade))


def _rough_person(photo: Array, parts: Decomposition) -> tuple[Frame, Array, Array]:
    """A wider frame, its picture, and a matte: the head's own, continued outward."""
    corners = np.array([[0, 0], [1, 0], [0, 1], [1, 1]]) * photo.shape[1::-1]
    farthest = abs(apply(parts.frame.matrix(SIDE), corners) - SIDE / 2).max() + 1.5
    margin = round(CM * np.clip(farthest - SIDE / 2, 0, REACH[0] - SIDE / 2))
    size = SIZE + 2 * margin
    frame = parts.frame._replace(side=parts.frame.side * size / SIZE)
    picture = cut_bytes(photo, frame, size, None)
    head, own = (np.pad(resize(one, (SIZE, SIZE)), margin) for one in (parts.matte, parts.reach))
    if margin > _NARROW * CM:
        middle = (size - 1) / 2
        body = ramp(person_mask(picture, Frame(middle, middle, size), size), 0.3, 0.7)
    else:  # quicker, and as good so near: flood outward, up to the picture's edges
        known = (own > 0.1) & (in_photo(photo.shape, frame, size) == 1)
        body = cv2.watershed(picture, np.int32(known * (1 + (head > 0.5)))) == 2
        body = cv2.dilate(np.float32(body), np.ones((2, 2)))
    return frame, picture, body + own * (head - body)
