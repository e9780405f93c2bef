"""Where faces may be: MediaPipe's detectors, swept over a photograph from coarse to fine."""

import functools
import math
from collections.abc import Callable, Iterator
from typing import NamedTuple

import cv2
import numpy as np

from ...core.warps import apply, resize
from .frames import Frame, roll_between
from .landmarks import FRAME_MARGIN
from .models import FAR_FACES, NEAR_FACES, invoke

# For each network: its input's side, and its anchors as (cells to a side, anchors to a cell).
_LAYOUTS = {NEAR_FACES: (128, [(16, 2), (8, 6)]), FAR_FACES: (192, [(48, 1)])}
# Generous, because the landmarks judge every candidate again.
_LEAST_LOGITS = {NEAR_FACES: -0.4, FAR_FACES: -1.2}
_OTHER_ROLLS = (180, 60, -60, 120, -120)  # a detector copes with some 30 degrees either way
_ROOM_AROUND = 2  # a face that fills the photograph is seen only in a frame this much larger
# A tile shows faces down to 8% of its side: 40 pixels, or 2% of a large photograph's longer side.
_SMALLEST_TILE, _TILE_SHARE = 500, 0.25
_TILE_OVERLAP = 0.2
# A small face draws a faint answer at almost any roll, but that roll is then misjudged. So tiles
# only give hints, and each hint is looked at again, enlarged.
_HINT_LOGIT, _HINT_ROLLS = -2.0, (0, 120, 240)
_FAINT_SHARE = 0.3  # of a tile: a face whose frame is larger is plain to see, and never faint
_CLOSE_ROOM = 1.5  # of the hinted frame
# Most hints are nothing, which one glance shows. Faintly hinted faces scored -0.4 at the least.
_GLANCE_ROOM, _GLANCE_LOGIT = 1.3, -0.5


class Candidate(NamedTuple):
    frame: Frame  # in which to read the landmarks
    logit: float


def sweeps(
    photo: np.ndarray, is_taken: Callable[[Frame], bool] = lambda _: False
) -> Iterator[list[Candidate]]:
    """Candidates, the likeliest first: for large upright faces, then any large, then small ones.

    Small ones are not sought where the caller says that a face has been found.
    """
    rows, columns = photo.shape[:2]
    whole = Frame((columns - 1) / 2, (rows - 1) / 2, max(rows, columns))
    yield _detect(photo, [whole], NEAR_FACES)

    # Many more frames follow, so shrink the photograph once, to the finest that they need.
    side = max(_SMALLEST_TILE, _TILE_SHARE * whole.side)
    shrink = min(int(min(side, whole.side) / _LAYOUTS[FAR_FACES][0]) or 1, rows, columns)
    small = photo[: rows - rows % shrink, : columns - columns % shrink]
    small = resize(small, (rows // shrink, columns // shrink))

    def detect(frames: list[Frame], network: str, least: float | None = None) -> list[Candidate]:
        found = _detect(small, [frame.scaled(1 / shrink) for frame in frames], network, least)
        return [one._replace(frame=one.frame.scaled(shrink)) for one in found]

    turned = [whole._replace(roll=roll) for roll in _OTHER_ROLLS]
    found = detect(turned, NEAR_FACES) + detect([whole, *turned], FAR_FACES)
    from_afar = detect([whole._replace(side=_ROOM_AROUND * whole.side)], NEAR_FACES)
    found += [one for one in from_afar if one.frame.side > whole.side]
    yield _likeliest_first(found)
    if whole.side > side:
        tiles = [Frame(x, y, side) for y in _centres(rows, side) for x in _centres(columns, side)]
        tiles = [tile._replace(roll=roll) for tile in tiles for roll in _HINT_ROLLS]
        hints = [
            hint
            for hint in detect(tiles, FAR_FACES, _HINT_LOGIT)
            if hint.frame.side < _FAINT_SHARE * side or hint.logit > _LEAST_LOGITS[FAR_FACES]
            if not is_taken(hint.frame)
        ]
        yield _looked_at_closely(photo, small, shrink, hints)


def faces_in(photo: np.ndarray, frame: Frame) -> list[Candidate]:
    """The candidates in one frame: faces that are about upright in it, and not tiny."""
    return _detect(photo, [frame], NEAR_FACES)


def _looked_at_closely(
    photo: np.ndarray, small: np.ndarray, shrink: int, hints: list[Candidate]
) -> list[Candidate]:
    """The candidates that the detector for large faces sees, once at each hinted place."""
    places, found = list[Frame](), list[Candidate]()
    for place, _ in hints:
        if any(place.is_at(other) for other in places):
            continue
        places.append(place)
        near = place._replace(side=_GLANCE_ROOM * place.side)
        is_large = near.side / shrink >= _LAYOUTS[NEAR_FACES][0] / 2
        glance = _glance(small, near.scaled(1 / shrink)) if is_large else _glance(photo, near)
        if glance > _GLANCE_LOGIT:
            around = place._replace(side=_CLOSE_ROOM * place.side)
            frames = [around._replace(roll=place.roll + roll) for roll in _HINT_ROLLS]
            found += [one for one in _detect(photo, frames, NEAR_FACES) if one.frame.is_at(place)]
    return _likeliest_first(found)


def _glance(photo: np.ndarray, frame: Frame) -> float:
    """The logit of a face in a frame's middle, at any roll: its four turns share one input."""
    half = _LAYOUTS[NEAR_FACES][0] // 2
    cut = 2 * frame.cut(photo, half) - 1
    turns = [np.rot90(cut, quarters) for quarters in range(4)]
    _, logits = invoke(NEAR_FACES, np.vstack([np.hstack(turns[:2]), np.hstack(turns[2:])]))
    in_middle = np.abs(_anchors(NEAR_FACES) % half - (half - 1) / 2).max(axis=1) < half / 4
    return float(logits[in_middle].max())


def _likeliest_first(candidates: list[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda candidate: -candidate.logit)


def _centres(length: int, side: float) -> np.ndarray:
    """Of overlapping tiles that cover a length, out to its ends even when they are turned."""
    count = math.ceil(length / (side * (1 - _TILE_OVERLAP)))
    return (np.arange(count) + 0.5) * length / count


@functools.cache
def _anchors(network: str) -> np.ndarray:
    """The point (x, y) of the network's input from which each of its boxes is measured."""
    size, grids = _LAYOUTS[network]
    centres = []
    for cells, repeats in grids:
        rows, columns = (np.indices((cells, cells)).reshape(2, -1) + 0.5) * size / cells - 0.5
        centres.append(np.repeat(np.column_stack([columns, rows]), repeats, axis=0))
    return np.concatenate(centres)


def _detect(
    photo: np.ndarray, frames: list[Frame], network: str, least: float | None = None
) -> list[Candidate]:
    """The candidates whose logit is over `least`, which by default depends on the network."""
    least = _LEAST_LOGITS[network] if least is None else least
    size, candidates = _LAYOUTS[network][0], list[Candidate]()
    for frame in frames:
        boxes, logits = invoke(network, 2 * frame.cut(photo, size) - 1)
        likely = np.flatnonzero(logits > least)
        # A box is its centre, its size, two eyes, the nose, the mouth and two ears.
        points = boxes[likely].reshape(-1, 8, 2) + _anchors(network)[likely, None]
        points = apply(cv2.invertAffineTransform(frame.matrix(size)), points)
        candidates += _merged(points, boxes[likely, 2] * frame.side / size, logits[likely, 0])
    return _likeliest_first(candidates)


def _merged(points: np.ndarray, sides: np.ndarray, logits: np.ndarray) -> Iterator[Candidate]:
    """Neighbouring anchors see the same face: average each group, weighted by their confidence."""
    weights = np.where(sides > 2, 1 / (1 + np.exp(-logits)), 0)
    while weights.any():
        best = weights.argmax()
        near = np.linalg.norm(points[:, 0] - points[best, 0], axis=1) < 0.4 * sides[best]
        shares = near * weights / (near @ weights)
        (x, y), _, left, right, *_ = np.tensordot(shares, points, 1)
        frame = Frame(x, y, FRAME_MARGIN * float(shares @ sides), roll_between(left, right))
        yield Candidate(frame, float(logits[best]))
        weights[near] = 0
