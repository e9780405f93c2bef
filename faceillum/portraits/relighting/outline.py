"""Where a person ends and the wall begins, at the photograph's own size.

A pixel on the outline is `a F + (1 - a) B`: the person's colour and the wall's. A new light changes
`a F` alone. The networks give a rough `a`, and the usual `F` and `B` are taken from either side of
it. Each pixel then gets its most probable `a`, as in Chuang and others' Bayesian matting (CVPR
2001), and its own `F`, as in Forte and Pitié's blur fusion (ICIP 2021).
"""

from typing import NamedTuple

import cv2
import numpy as np

from ...core.compiled import compiled
from ...core.filters import blur
from ...core.smoothing import ramp, three_channels
from ...core.warps import resize
from ..finding.frames import Frame
from .cutting import in_photo
from .head_maps import CM
from .tones import BLACK

DOUBT = 0.3  # centimetres by which a rough outline is usually wrong
_SURE = 0.02  # a blurred matte within this of 0 or 1 is plainly wall or person
_AROUND = 0.4  # centimetres over which the usual colours are taken
_LOW, _HIGH = map(np.float32, (0.3, 0.7))  # of that matte: the edge, where colours cannot place it
_NOISE = np.float32(0.015)  # of the wall's light
_SHADED = np.float32(0.3)  # of the way to the wall's colour: a rim or an ear may be so by itself
_THIN = np.float32(0.25)  # from this share on, what is unusual in a pixel is all the person's
_SAME = 0.1  # of a pixel of the usual colours: a large photograph need not look them up more often
_ZERO, _TINY, _BLACK, _ONE = map(np.float32, (0, 1e-9, BLACK, 1))

Array = np.ndarray
Box = tuple[int, int, int, int]  # left, top, width and height


class Outline(NamedTuple):
    """A photograph before any change, and square images of any size that all cover `frame`."""

    photo: Array
    frame: Frame
    rough: Array  # a blurred matte: 0 and 1 are sure
    reach: Array  # a weight: how much of a change of light is made there
    usual: Array  # the mean RGB of the person's light nearby and its variance, and then the wall's


def outline_of(
    photo: Array, frame: Frame, light: Array, matte: Array, reach: Array, cm: float = CM
) -> Outline:
    """Of a rough matte and the photograph's light over a frame, at `cm` pixels a centimetre."""
    inside = in_photo(photo.shape, frame, len(matte))
    rough = blur(matte * inside, DOUBT * cm) / (blur(inside, DOUBT * cm) + 1e-6)
    rough = np.clip((rough - _SURE) / (1 - 2 * _SURE), 0, 1)
    sides = ramp(rough, 0.7, 1), rough == 0
    usual = [_usual(light, inside * side + 1e-6, _AROUND * cm) for side in sides]
    return Outline(photo, frame, rough, reach, cv2.merge(usual))


def _usual(light: Array, known: Array, sigma: float) -> Array:
    """At half the size: the mean and variance of the nearest light that is known."""
    planes = cv2.split(light * three_channels(known))
    planes = cv2.merge([*planes, sum(plane**2 for plane in planes) / known])
    small = (resize(one, (len(light) // 2,) * 2) for one in (planes, known))
    sums, weights = (blur(one, sigma / 2) + 0.02 * blur(one, 1.5 * sigma) for one in small)
    *mean, square = (plane / weights for plane in cv2.split(sums))
    return cv2.merge([*mean, np.maximum(square - sum(plane**2 for plane in mean), 0)])


def laid_on(square: Array, frame: Frame, box: Box, beyond: int = cv2.BORDER_CONSTANT) -> Array:
    """A frame's image at the photograph's pixels in `box`."""
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return cv2.warpAffine(square, _onto(square, frame, box), box[2:], None, flags, beyond)


def _onto(square: Array, frame: Frame, box: Box) -> Array:
    return frame._replace(x=frame.x - box[0], y=frame.y - box[1]).matrix(len(square))


def unmix(light: Array, outline: Outline, box: Box) -> tuple[Array, Array]:
    """The matte in a box, and the share of each value of the `light` there that a change takes."""
    _, frame, rough, reach, usual = outline
    matte, onto = laid_on(rough, frame, box), _onto(usual, frame, box).astype(np.float32)
    shares = laid_on(reach, frame, box) * (matte > 0)
    shares = three_channels(shares) if light.ndim == 3 else shares
    _unmix(*np.atleast_3d(shares, light), matte, usual, onto)
    return matte, shares


@compiled(fastmath=True)
def _unmix(shares: Array, light: Array, matte: Array, usual: Array, onto: Array) -> None:
    here, last = np.empty(8, np.float32), light.shape[2] - 1
    person, wall = here[:4], here[4:]
    step = _SAME / np.hypot(onto[0, 0], onto[1, 0])
    for y in range(len(matte)):
        again = 0.0
        for x in range(matte.shape[1]):
            rough = matte[y, x]
            if rough == 0 or rough > 0.999:
                continue
            if x >= again:
                _sample(usual, onto, np.float32(x), np.float32(y), here)
                again = x + step
            along, contrast, noise = _ZERO, _ZERO, _BLACK**2
            for k in range(3):
                along += (light[y, x, min(k, last)] - wall[k]) * (person[k] - wall[k])
                contrast += (person[k] - wall[k]) ** 2
                noise += (_NOISE * wall[k]) ** 2
            faint = np.sqrt(contrast * noise)  # as far as noise takes a pixel of the wall
            seen = _share(along - faint, contrast - faint)  # `a` by the pixel's colour alone

            expected, trust = _share(rough - _LOW, _HIGH - _LOW), rough * (_ONE - rough) * contrast
            shaded = _SHADED**2 * contrast * expected / (_ONE - rough)
            noise += seen**2 * (person[3] + shaded) + (_ONE - seen) ** 2 * wall[3]
            matte[y, x] = likeliest = (expected * noise + seen * trust) / (noise + trust)

            a = max(likeliest, seen) + _TINY  # the wall gives no more light than the pixel shows
            for k in range(last + 1):
                unusual = light[y, x, k] - a * person[k] - (_ONE - a) * wall[k]
                own = a * (person[k] + _BLACK) + min(a / _THIN, _ONE) * unusual
                shares[y, x, k] *= likeliest / a * _share(own, light[y, x, k] + _BLACK)


@compiled(fastmath=True)
def _sample(image: Array, onto: Array, x: np.float32, y: np.float32, out: Array) -> None:
    """A square image's eight channels at the place to which an affine map takes (x, y)."""
    last = np.float32(len(image) - 1.001)
    across = min(max(onto[0, 0] * x + onto[0, 1] * y + onto[0, 2], _ZERO), last)
    down = min(max(onto[1, 0] * x + onto[1, 1] * y + onto[1, 2], _ZERO), last)
    i, j, step = np.uint32(down), np.uint32(across), np.uint32(1)
    v, u = down - np.float32(i), across - np.float32(j)
    for k in range(8):
        above = (_ONE - u) * image[i, j, k] + u * image[i, j + step, k]
        below = (_ONE - u) * image[i + step, j, k] + u * image[i + step, j + step, k]
        out[k] = above + v * (below - above)


@compiled(fastmath=True)
def _share(part: np.float32, whole: np.float32) -> np.float32:
    return min(max(part, _ZERO) / max(whole, _TINY), _ONE)
