"""Where faces may be: MediaPipe's detectors, swept over a photograph from coarse to fine."""

import functools
import itertools
from collections.abc import Callable, Iterator
from typing import NamedTuple

import cv2
import numpy as np
from scipy.special import expit

from ...core.warps import apply, resize
from .frames import Frame, Pyramid, roll_between
from .landmarks import FRAME_MARGIN
from .models import FAR_FACES, NEAR_FACES, invoke

_TILE, _CELLS = 192, 48  # the input of the detector of far faces, in pixels and in anchors
# For each network: its input's side, and its anchors as (cells to a side, anchors to a cell).
_LAYOUTS = {NEAR_FACES: (128, [(16, 2), (8, 6)]), FAR_FACES: (_TILE, [(_CELLS, 1)])}
# Generous, because the landmarks judge every candidate again.
_LEAST_LOGITS = {NEAR_FACES: -0.4, FAR_FACES: -1.2}
_OTHER_ROLLS = (180, 60, -60, 120, -120)  # a detector copes with some 30 degrees either way
_ROOM_AROUND = 2  # a face that fills the photograph is seen only in a frame this much larger
# A tile shows faces down to 8% of its side: 40 pixels, or 2% of a large photograph's longer side.
_SMALLEST_TILE, _TILES_ALONG = 500, 4
# A small face draws a faint answer at almost any roll, and clutter at few. So tiles only give
# hints, by the mean chance of a face over their four turns, and each hint is looked at enlarged.
# Clutter answers over a wide area, so a faint hint must stand out from the cells around it.
_HINT_CHANCES, _STANDING_OUT, _AROUND = (0.018, 0.1), 2.3, (11, 11)
# In a crowd no face stands out, so near a likely one almost any hint is taken.
_NEARBY, _LIKELY, _IN_A_CROWD = np.ones((25, 25)), 0.2, 0.008
_NEXT_CELLS = np.ones((3, 3))  # turns disagree by a cell on where a face is
_CLOSE_ROOM, _CLOSE_ROLLS = 1.9, (0, 90, 180, 270)  # in sides of the hinted frame, and degrees
# Most hints are nothing, which one glance shows. Of clear faces, 99.5% score over 0.7.
_GLANCE_ROOM, _GLANCE_LOGIT = 1.3, 0.3


class Candidate(NamedTuple):
    frame: Frame  # in which to read the landmarks
    logit: float


def sweeps(pyramid: Pyramid, is_taken: Callable[[Frame], bool]) -> Iterator[list[Candidate]]:
    """Candidates, the likeliest first: for large upright faces, then any large, then small ones.

    Small ones are not sought where the caller says that a face has been found.
    """
    rows, columns = pyramid[0].shape[:2]
    whole = Frame((columns - 1) / 2, (rows - 1) / 2, max(rows, columns))
    yield detect(pyramid, [whole], NEAR_FACES)

    turned = [whole._replace(roll=roll) for roll in _OTHER_ROLLS]
    found = detect(pyramid, turned, NEAR_FACES) + detect(pyramid, [whole, *turned], FAR_FACES)
    from_afar = detect(pyramid, [whole._replace(side=_ROOM_AROUND * whole.side)], NEAR_FACES)
    yield _likeliest_first(found + [one for one in from_afar if one.frame.side > whole.side])

    if whole.side > _SMALLEST_TILE:
        hints = _hints(pyramid, max(_SMALLEST_TILE, whole.side / _TILES_ALONG))
        places = itertools.filterfalse(is_taken, hints)
        yield _likeliest_first([one for place in places for one in _look_closely(pyramid, place)])


def faces_in(photo: np.ndarray, frame: Frame) -> list[Candidate]:
    """The candidates in one frame: faces that are about upright in it, and not tiny."""
    return detect([photo], [frame], NEAR_FACES)


def _hints(pyramid: Pyramid, side: float) -> Iterator[Frame]:
    """The places where tiles of this side, at their four turns, suggest a small face."""
    shape = np.ceil(np.multiply(pyramid[0].shape[:2], _TILE / side)).astype(int)
    small = resize([level for level in pyramid if len(level) >= shape[0]][-1], tuple(shape))
    small = cv2.copyMakeBorder(
        small, 0, -shape[0] % _TILE, 0, -shape[1] % _TILE, cv2.BORDER_REPLICATE
    )
    chances, widths = np.stack([_tiled(small, quarters) for quarters in range(4)], axis=1)
    chance = np.mean([cv2.dilate(one, _NEXT_CELLS) for one in chances], axis=0)
    chance = cv2.GaussianBlur(chance, (3, 3), 0.5)
    is_peak = chance == cv2.dilate(chance, _NEXT_CELLS)
    width = cv2.blur((chances * widths).sum(0), (3, 3)) / cv2.blur(chances.sum(0) + 1e-9, (3, 3))
    needed = np.clip(_STANDING_OUT * cv2.blur(chance, _AROUND), *_HINT_CHANCES)
    needed[cv2.dilate(chance, _NEARBY) > _LIKELY] = _IN_A_CROWD
    for row, column in np.argwhere(is_peak & (chance > needed)):
        span = max(FRAME_MARGIN * float(width[row, column]) * _CELLS / _TILE, 1)
        yield Frame(column, row, span).scaled(side / _CELLS)


def _tiled(picture: np.ndarray, quarters: int) -> np.ndarray:
    """Maps (2, rows, columns) of the chance of a face and of its width, from turned tiles.

    Tiles do not overlap. Instead each turn has its seams elsewhere, and its tiles wrap round.
    """
    shifted = np.roll(picture, quarters * _TILE // 4, axis=(0, 1))

    def answer(row: int, column: int) -> np.ndarray:
        tile = Frame(column, row, 1, 90 * quarters).scaled(_TILE)
        boxes, logits = invoke(FAR_FACES, 2 * tile.cut(shifted, _TILE) - 1)
        maps = np.stack([expit(logits[:, 0]), boxes[:, 2]]).reshape(2, _CELLS, _CELLS)
        return np.rot90(maps, -quarters, axes=(1, 2))

    rows, columns = (range(length // _TILE) for length in picture.shape[:2])
    maps = np.block([[answer(row, column) for column in columns] for row in rows])
    return np.roll(maps, -quarters * _CELLS // 4, axis=(1, 2))


def _look_closely(pyramid: Pyramid, place: Frame) -> list[Candidate]:
    """The candidates that the detector for large faces sees at a hinted place.

    It first takes one glance, in which the place's four turns share an input.
    """
    half = _LAYOUTS[NEAR_FACES][0] // 2
    cut = 2 * place._replace(side=_GLANCE_ROOM * place.side).cut_from(pyramid, half) - 1
    turns = [np.rot90(cut, quarters) for quarters in range(4)]
    _, logits = invoke(NEAR_FACES, np.vstack([np.hstack(turns[:2]), np.hstack(turns[2:])]))
    likely = _anchors(NEAR_FACES)[logits[:, 0] > _GLANCE_LOGIT]
    if not (np.abs(likely % half - (half - 1) / 2).max(axis=1) < half / 4).any():  # in a middle
        return []
    frames = [place._replace(side=_CLOSE_ROOM * place.side, roll=roll) for roll in _CLOSE_ROLLS]
    return detect(pyramid, frames, NEAR_FACES)


def _likeliest_first(candidates: list[Candidate]) -> list[Candidate]:
    return sorted(candidates, key=lambda candidate: -candidate.logit)


@functools.cache
def _anchors(network: str) -> np.ndarray:
    """The point (x, y) of the network's input from which each of its boxes is measured."""
    size, grids = _LAYOUTS[network]
    centres = []
    for cells, repeats in grids:
        rows, columns = (np.indices((cells, cells)).reshape(2, -1) + 0.5) * size / cells - 0.5
        centres.append(np.repeat(np.column_stack([columns, rows]), repeats, axis=0))
    return np.concatenate(centres)


def detect(pyramid: Pyramid, frames: list[Frame], network: str) -> list[Candidate]:
    """What one of the two detectors sees in these frames, the likeliest first."""
    size, candidates = _LAYOUTS[network][0], list[Candidate]()
    for frame in frames:
        boxes, logits = invoke(network, 2 * frame.cut_from(pyramid, size) - 1)
        likely = np.flatnonzero(logits > _LEAST_LOGITS[network])
        # A box is its centre, its size, two eyes, the nose, the mouth and two ears.
        points = boxes[likely].reshape(-1, 8, 2) + _anchors(network)[likely, None]
        points = apply(cv2.invertAffineTransform(frame.matrix(size)), points)
        candidates += _merged(points, boxes[likely, 2] * frame.side / size, logits[likely, 0])
    return _likeliest_first(candidates)


def _merged(points: np.ndarray, sides: np.ndarray, logits: np.ndarray) -> Iterator[Candidate]:
    """Neighbouring anchors see the same face: average each group, weighted by their confidence."""
    weights = np.where(sides > 2, expit(logits), 0)
    while weights.any():
        best = weights.argmax()
        near = np.linalg.norm(points[:, 0] - points[best, 0], axis=1) < 0.4 * sides[best]
        shares = near * weights / (near @ weights)
        (x, y), _, left, right, *_ = np.tensordot(shares, points, 1)
        frame = Frame(x, y, FRAME_MARGIN * float(shares @ sides), roll_between(left, right))
        yield Candidate(frame, float(logits[best]))
        weights[near] = 0
