"""From a photograph to its faces: every candidate is tried, and the best at each place is kept."""

import numpy as np

from .detection import sweeps
from .frames import Frame, pyramid_of
from .verification import ADVICE, Detection, NoFaceError, verify, verify_at

_SAME_ROLL, _SAME_SIZE = 20, 1.3  # degrees, and a ratio
_FACE = 4  # the support that makes a face: wheels and foliage stay below 0
# The first sweep has few chances to err, so there a sure detector is believed: it sees profiles.
_SURE_DETECTION = 1.0


def search(photo: np.ndarray, largest_only: bool = False) -> list[Detection]:
    """The faces of a checked photograph, largest first, including those with a `problem`.

    With `largest_only`, finer sweeps are left out once they could only find smaller faces.
    """
    pyramid, found = pyramid_of(photo), list[Detection]()

    def is_taken(frame: Frame) -> bool:
        return any(one.is_clear and one.frame.is_at(frame) for one in found)

    for sweep, candidates in enumerate(sweeps(pyramid, is_taken)):
        tried: list[Frame] = []
        for candidate in candidates:
            if is_taken(candidate.frame) or any(_same_view(one, candidate.frame) for one in tried):
                continue
            tried.append(candidate.frame)
            new = verify(pyramid, candidate)
            others = [one for one in found if not one.frame.is_at(new.frame)]
            rivals = [one for one in found if one.frame.is_at(new.frame)]
            is_face = new.support > _FACE or sweep == 0 and new.detector_logit > _SURE_DETECTION
            if is_face and all(one.support < new.support for one in rivals):
                found = [*others, new]
        found.sort(key=lambda one: -one.fit.placement.scale)
        if largest_only and found and (sweep > 0 or found[0].is_clear):
            break
    return found


def largest(photo: np.ndarray, eyes: np.ndarray | None = None) -> Detection:
    """The largest face, or the one at checked `eyes`. A smaller face never stands in for it."""
    if eyes is not None:
        seen = verify_at(photo, eyes)
        if isinstance(problem := seen.problem, NoFaceError):
            return seen  # the caller vouches for the face
    elif found := search(photo, largest_only=True):
        seen, problem = found[0], found[0].problem
    else:
        raise NoFaceError(f"no face found; {ADVICE}")
    if problem:
        raise problem
    return seen


def _same_view(first: Frame, second: Frame) -> bool:
    """Whether reading one frame after the other would show nothing new."""
    turn = abs((first.roll - second.roll + 180) % 360 - 180)
    growth = max(first.side, second.side) / min(first.side, second.side)
    return turn < _SAME_ROLL and growth < _SAME_SIZE and first.is_at(second)
