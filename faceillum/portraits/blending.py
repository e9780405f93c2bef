"""Carrying a change made to the aligned grey face back into the photograph, at its size and in its colours."""

import functools
from collections.abc import Callable

import cv2
import numpy as np

from ..core.arrays import require_light, to_float, to_gray
from ..core.crop import FACE_SHAPE
from ..core.filters import blur
from ..core.warps import resize, warp

_MARGIN = 96  # pixels around the crop, for the forehead, the temples and the chin


def carry_over(
    photo: np.ndarray, matrix: np.ndarray | None, edit: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """Apply `edit` to the crop that `matrix` makes of a checked photograph; None means that it is the crop.

    The change is split into a gain, which keeps the photograph's own detail and colours, and a fill
    in the lit skin's colour for shadows too deep to amplify.
    """
    out = np.array(to_float(photo)) if photo.dtype == np.float32 else to_float(photo)
    top = 1.0 if photo.dtype != np.float32 else max(1.0, float(photo.max()))
    face = resize(to_gray(photo), FACE_SHAPE) if matrix is None else warp(photo, matrix, FACE_SHAPE)
    face = np.maximum(require_light(face, "the face"), 0)
    skin = np.ones(3, np.float32) if photo.ndim == 2 else _skin_colour(photo, matrix, face)
    edited = edit(face)
    edited = edited * min(1, max(top / skin.max(), _highlight(face)) / _highlight(edited))
    before, after, noise = blur(face, 2.5), blur(edited, 2.5), 0.1 * edited.mean()
    gain = (before * after + noise**2) / (before**2 + noise**2)
    change = np.dstack([gain - 1, edited - gain * face])

    if matrix is None:
        region, change = out, resize(change, photo.shape)
    else:
        change[..., 1] *= 1 - 1 / np.maximum(blur(gain, 3), 1)  # lit parts keep their own detail
        change = _fade_outward(
            change, warp(photo, matrix + [0, 0, _MARGIN], tuple(np.add(FACE_SHAPE, 2 * _MARGIN)))
        )
        back = cv2.invertAffineTransform(matrix + [0, 0, _MARGIN])
        corners = (
            back
            @ np.array([[x, y, 1] for x in (0, change.shape[1]) for y in (0, change.shape[0])]).T
        )
        left, upper = np.maximum(corners.min(1), 0).astype(int)
        region = out[upper : int(corners[1].max()) + 1, left : int(corners[0].max()) + 1]
        back[:, 2] -= left, upper
        change = cv2.warpAffine(change, back, region.shape[1::-1])

    gray = to_gray(np.ascontiguousarray(region))
    brightness = np.clip(gray * (1 + change[..., 0]) + change[..., 1], 0, top)
    if photo.ndim == 2:
        region[:] = brightness
        return out
    # A shadow's own colour is noisy, so the more a pixel is brightened the more it takes the skin's.
    borrowed = 0.3 * np.maximum(brightness - gray, 0)
    scale = brightness / np.maximum(gray + borrowed, 1e-20)
    channels = [(region[..., index] + borrowed * tint) * scale for index, tint in enumerate(skin)]
    # Where a channel overflows, dim all of them: clipping one alone would shift the hue.
    excess = functools.reduce(np.maximum, channels, np.float32(top)) / top
    for index, values in enumerate(channels):
        np.divide(values, excess, out=region[..., index])
    return out


def _highlight(face: np.ndarray) -> float:
    return float(np.quantile(face[::4, ::4], 0.97)) + 1e-20


def _skin_colour(photo: np.ndarray, matrix: np.ndarray | None, face: np.ndarray) -> np.ndarray:
    """The RGB of the face's lit parts, scaled to a grey level of one."""
    points = np.mgrid[4:168:8, 4:192:8].reshape(2, -1)
    to_photo = (
        np.eye(2, 3) * [photo.shape[1] / 168, len(photo) / 192, 0]
        if matrix is None
        else cv2.invertAffineTransform(matrix)
    )
    x, y = (to_photo[:, :2] @ points + to_photo[:, 2:]).astype(int)
    samples = photo[y.clip(0, len(photo) - 1), x.clip(0, photo.shape[1] - 1)]
    colour = (face[points[1], points[0]] ** 2 @ samples + 1e-20).astype(np.float32)
    return colour / to_gray(colour[None, None]).item()


def _fade_outward(change: np.ndarray, surroundings: np.ndarray) -> np.ndarray:
    """Continue the change smoothly over the rest of the head, sparing what is unlike the face beside it."""
    rows, columns = FACE_SHAPE
    y, x = np.ogrid[-_MARGIN : rows + _MARGIN, -_MARGIN : columns + _MARGIN]
    across = (x - (columns - 1) / 2) / (columns / 2)

    def oval(middle: float, wide: float, tall: float, softness: float) -> np.ndarray:
        radius = (np.abs(across / wide) ** 2.5 + np.abs((y - middle) / tall) ** 2.5) ** 0.4
        inside = np.clip((1 - radius) / softness, 0, 1)
        return (inside * inside * (3 - 2 * inside)).astype(np.float32)

    core, head = oval(88, 1.05, 104, 0.2), oval(72, 1.6, 165, 0.3)
    inner = core * np.pad(
        np.pad(np.ones((rows - 16, columns - 16), "f"), 8, "linear_ramp"), _MARGIN
    )
    change = np.pad(change, ((_MARGIN,), (_MARGIN,), (0,)))
    level = np.log(
        blur(np.maximum(surroundings, 0), 1.5) + 0.1 * np.average(surroundings, weights=inner)
    )
    added = surroundings * change[..., 0] + change[..., 1]

    def spread(values: np.ndarray) -> np.ndarray:
        near, far = (
            np.array([blur(values * inner, sigma), blur(inner, sigma)]) for sigma in (10, 40)
        )
        total = near + 0.02 * far
        return total[0] / (total[1] + 1e-9)

    nearby = spread(surroundings) + 1e-9
    alike = np.exp(-(((level - spread(level)) / 0.7) ** 2))
    gain = np.clip(spread(added) / nearby, -0.9, 4)
    outer = np.dstack([gain, spread(added) - gain * nearby]) * (head * alike)[..., None]
    return outer + inner[..., None] * (change - outer)
