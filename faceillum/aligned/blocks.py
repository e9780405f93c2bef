"""A face's fine detail, compared in blocks that may each shift a little.

Pores, lashes and creases hardly change with the light, so this tells people apart under any lamp.
It needs sharp photographs: see `signatures.py` for what serves on the others.
"""

import cv2
import numpy as np

from ..core.compiled import compiled
from ..core.filters import blur, gradients, unit_rows

SHAPE = (96, 84)  # faces are compared at this size
SIDE, REACH = 12, 3  # pixels: a block's side, and the farthest it may shift
_DARK = 0.02  # of the mean brightness joins the logarithm, so that a shadow's noise stays finite
# (right, down) in the padded detail: every shift within the reach.
SHIFTS = np.argwhere(np.hypot(*np.ogrid[-REACH : REACH + 1, -REACH : REACH + 1]) <= REACH)


def working_size(face: np.ndarray) -> np.ndarray:
    """A grey face at `SHAPE`, with its brightest pixel near one."""
    method = cv2.INTER_AREA if len(face) >= SHAPE[0] else cv2.INTER_CUBIC
    small = np.maximum(cv2.resize(face, SHAPE[::-1], interpolation=method), 0)
    return small / (float(small.max()) + 1e-30)


def detail(small: np.ndarray) -> np.ndarray:
    """The fine part of the logarithm's gradient, evened in strength: (96, 84, 2)."""
    slopes = cv2.merge(list(gradients(np.log(blur(small, 0.5) + _DARK * small.mean() + 1e-20))))
    slopes -= blur(slopes, 1)
    energy = slopes[..., 0] ** 2 + slopes[..., 1] ** 2
    strength = np.sqrt(energy + blur(energy, 3) + 1e-8)
    return slopes / cv2.merge([strength, strength])


def blocks(small: np.ndarray) -> np.ndarray:
    """The detail cut into blocks, each a unit row."""
    grid = detail(small).reshape(-1, SIDE, SHAPE[1] // SIDE, 2 * SIDE)
    return unit_rows(grid.swapaxes(1, 2).reshape(-1, 2 * SIDE * SIDE))


def block_similarities(small: np.ndarray, gallery: np.ndarray) -> np.ndarray:
    """The root mean square, over blocks, of the best cosine over shifts.

    The gallery is the enrolled photographs' `blocks`, stacked along a last axis.
    """
    padded = cv2.copyMakeBorder(detail(small), *[REACH] * 4, cv2.BORDER_CONSTANT)
    return _match(padded.reshape(len(padded), -1), gallery)


@compiled(fastmath=True)
def _match(padded: np.ndarray, gallery: np.ndarray) -> np.ndarray:
    width, across = 2 * SIDE, SHAPE[1] // SIDE  # a row holds x and y parts in turn
    shifted = np.empty((len(SHIFTS), SIDE * width), np.float32)
    strips = np.empty((2 * REACH + 1, (SIDE + 2 * REACH) * width), np.float32)
    inverse_lengths = np.empty(len(SHIFTS), np.float32)
    total = np.zeros(gallery.shape[2], np.float32)
    for block in range(len(gallery)):
        top, left = block // across * SIDE, block % across * SIDE
        # One strip for each sideways shift. Within it, a vertical shift is one contiguous run.
        for right in range(len(strips)):
            for y in range(SIDE + 2 * REACH):
                source, target = padded[top + y, 2 * (left + right) :], strips[right, y * width :]
                for x in range(width):
                    target[x] = source[x]
        for shift in range(len(SHIFTS)):
            source, target = strips[SHIFTS[shift, 0], SHIFTS[shift, 1] * width :], shifted[shift]
            length = np.float32(1e-9)
            for i in range(SIDE * width):
                target[i] = source[i]
                length += source[i] * source[i]
            inverse_lengths[shift] = 1 / np.sqrt(length)
        products, best = shifted @ gallery[block], np.zeros_like(total)
        for shift in range(len(SHIFTS)):
            for photo in range(len(best)):
                best[photo] = max(best[photo], products[shift, photo] * inverse_lengths[shift])
        total += best * best
    return np.sqrt(total / len(gallery))
