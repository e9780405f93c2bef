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
from .outline import Outline, outline_of
from .tones import to_light

REACH = (54, 40)  # centimetres from the head's middle, between which a change of light sets in
_CONTINUED = 2  # centimetres beyond its frame, for which the head's matte is simply continued


def head_outline(photo: np.ndarray, parts: Decomposition) -> Outline:
    """For a change that fades out below the neck."""
    light = resize(parts.albedo * parts.shading, (SIZE, SIZE))
    return outline_of(photo, parts.frame, light, resize(parts.matte, light.shape), parts.reach)


def person_outline(
    photo: np.ndarray, parts: Decomposition, face: Frame | None = None, others: Sequence[Frame] = ()
) -> Outline:
    """Down to about the waist. It leaves out the people whose faces are `others`."""
    frame, matte = _rough_person(photo, parts)
    picture = cut_bytes(photo, frame, len(matte), None)
    if face and others:
        matte *= ~others_in(picture, matte > 0.02, lead_of(frame, face, others))
    pieces, reach = cv2.connectedComponents(np.uint8(matte > 0.02))[1], SIZE // 6
    middle = np.s_[len(matte) // 2 - reach : len(matte) // 2 + reach,] * 2
    matte *= pieces == np.bincount(pieces[middle].flat, matte[middle].flat).argmax()
    fade = ramp(abs(np.arange(len(matte), dtype=np.float32) - len(matte) / 2) / CM, *REACH)
    return outline_of(photo, frame, to_light(picture), matte, np.outer(fade, fade))


def _rough_person(photo: np.ndarray, parts: Decomposition) -> tuple[Frame, np.ndarray]:
    """A wider frame and a matte over it: the head's own, and MediaPipe's around it."""
    corners = np.array([[0, 0], [1, 0], [0, 1], [1, 1]]) * photo.shape[1::-1]
    farthest = abs(apply(parts.frame.matrix(SIDE), corners) - SIDE / 2).max() + 1
    margin = round(CM * np.clip(farthest - SIDE / 2, 0, REACH[0] - SIDE / 2))
    head = resize(parts.matte, (SIZE, SIZE))[2:-2, 2:-2]  # the network is unsure at the very edge
    matte = np.pad(head, margin + 2, "edge")
    frame = parts.frame._replace(side=parts.frame.side * len(matte) / SIZE)
    from_middle = abs(np.arange(len(matte)) - len(matte) / 2) / CM
    far = np.maximum.outer(from_middle, from_middle) > SIDE / 2 + _CONTINUED
    if (matte * in_photo(photo.shape, frame, len(matte)))[far].sum() > 1:
        body = ramp(person_mask(photo, frame, len(matte)), 0.3, 0.7)
        matte = body + np.pad(resize(parts.reach, (SIZE, SIZE)), margin) * (matte - body)
    return frame, matte
