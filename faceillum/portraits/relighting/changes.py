"""What `relight` and `compensate` do to a face: a ratio of shadings, kept within safe bounds."""

from typing import NamedTuple

import cv2
import numpy as np

from ...core.directions import direction
from ...core.filters import blur
from ...core.smoothing import guided, three_channels
from ...shading.lighting import LUMA, Lighting, as_lighting
from .shader import Shader
from .stage import CM

_SOFT_FRONTAL, _SOFT_GLOSS = as_lighting(direction(0, 4), ambient=0.35, softness=15), 0.8
_UNEVEN = (0.13, 0.22)  # RMS logarithms of the old shading over that, from even to uneven
_LEAST_NEED = 0.2  # a smaller change would not be seen
_LIT_SIDE = 0.7  # the quantile of the skin whose brightness `compensate` keeps
_BRIGHT_SKIN = 0.33  # linear: past this mean, lifting the shadows only washes a face out
_GOOD_FIT = 0.6  # a lower quality changes the face less
_POOR_FIT = "the head fits poorly"
_EXPLAINED = (0.13, 0.3)  # misfits of the light, from a model that is believed to one that is not

_MOST_GAIN, _MOST_GAIN_OFF_SKIN = 10.0, 3.0  # beyond these, shadows give up only noise
_DARK_HELD = 0.45  # of a lift, on black hair, which flare would turn grey
_WARMTH = 0.06  # shadows on skin are redder than its lit parts: light has travelled under it
# A lifted shadow has the fill's colour and noise, and a dimmed highlight is grey. Both are drawn
# toward the skin's smooth hue, at most by this share.
_PULL = 0.8


class Change(NamedTuple):
    """What to do to the stage's pixels, and how much of it."""

    log_gain: np.ndarray  # (H, W, 3) on amounts of light
    hue: np.ndarray  # (H, W, 3) of brightness 1: the colour toward which they are then drawn
    pull: np.ndarray  # (H, W) by this share
    amount: float
    note: str  # why the amount is under 1


def relit(shader: Shader, lighting: Lighting, gloss: float, quality: float) -> Change:
    """A light that was asked for is always shown, at half strength on the poorest fit."""
    shading = shader.shading(lighting, gloss)
    ratio = shader.log_ratio(shading)
    amount = np.interp(quality, [0, _GOOD_FIT], [0.5, 1])
    maps = _bounded(shader, shading, ratio, ratio @ LUMA)
    return Change(*maps, *_explained(amount, _POOR_FIT))


def evened(shader: Shader, quality: float) -> Change:
    """Soft frontal light, as far as it is needed and safe.

    The less the model explains the photograph, the more this acts as a photographer's fill
    would: it follows the photograph's own edges, and lifts shadows more than it dims highlights.
    """
    stage, shading = shader.stage, shader.shading(_SOFT_FRONTAL, _SOFT_GLOSS)
    unevenness, exposure = _compared(shader, shading)
    shading *= exposure
    ratio = shader.log_ratio(shading)

    doubt = float(np.interp(shader.estimate.misfit, _EXPLAINED, [0, 1]))
    lift, guide = ratio @ LUMA, np.log(shader.seen @ LUMA + 0.03)
    lift += doubt * (guided(lift, guide, round(0.8 * CM), 0.03) - lift)
    spared = np.maximum(0.45 * doubt, 0.8 * np.maximum(stage.eyes, stage.mouth))
    # Beside the face, dark hair looks like skin in shadow, and a full lift would fog it.
    held = np.maximum(doubt * shader.bright, 0.5 * doubt**0.5 * (1 - blur(stage.face, 0.5 * CM)))
    lift -= spared * np.minimum(lift, 0) + held * np.maximum(lift, 0)
    maps = _bounded(shader, shading, ratio, lift)

    need = np.interp(unevenness, _UNEVEN, [_LEAST_NEED, 1], left=0)
    trust = np.interp(quality, [0, _GOOD_FIT], [0, 1])
    even = "the light is nearly even" if need else "the light is already even"
    return Change(*maps, *_explained(need * trust, even if need <= trust else _POOR_FIT))


def unevenness(shader: Shader) -> float:
    return _compared(shader, shader.shading(_SOFT_FRONTAL, _SOFT_GLOSS))[0] / float(np.log(2))


def _compared(shader: Shader, frontal: np.ndarray) -> tuple[float, float]:
    """How far the old shading is from a frontal one, and the exposure that the latter needs."""
    some = np.s_[::2, ::2]
    bare, new = shader.stage.bare[some], frontal[some] @ LUMA
    old = shader.modelled[some] @ LUMA * np.exp(shader.lopsided[some])
    ratios = np.log((old + 0.15) / (new + 0.15))
    spread = np.sqrt(np.cov(ratios.ravel(), aweights=bare.ravel(), ddof=0))

    lit_side = np.quantile(old / new, _LIT_SIDE, weights=bare, method="inverted_cdf")
    as_bright = np.vdot(old, bare) / np.vdot(new, bare)
    washed_out = _BRIGHT_SKIN / (shader.tone @ LUMA * np.average(new, weights=bare))
    return float(spread), float(max(as_bright, min(lit_side, washed_out)))


def _bounded(
    shader: Shader,
    shading: np.ndarray,
    ratio: np.ndarray,
    lift: np.ndarray,
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A `Change`'s maps, in the colour of `ratio` and the brightness of `lift`: logarithms."""
    stage, up = shader.stage, np.maximum(lift, 0)
    most = np.log(_MOST_GAIN_OFF_SKIN + (_MOST_GAIN - _MOST_GAIN_OFF_SKIN) * shader.skin)
    capped = up / np.sqrt(np.sqrt(1 + np.square(np.square(up / most))))
    lift = lift - up + capped * (1 - _DARK_HELD * shader.dark)

    redness = np.clip(np.log(shader.tone / (shader.tone @ LUMA)), -0.5, 0.5)
    warming = cv2.transform(three_channels(lift * shader.skin), np.diag(-_WARMTH * redness))
    hue = shader.hue * shading
    hue /= three_channels(hue @ LUMA)
    undone = np.maximum(lift, 0) - 1.2 * shader.bright * shader.skin * np.minimum(lift, 0)
    pull = _PULL * (1 - np.exp(-undone)) * (1 - stage.eyes) * (1 - stage.mouth)
    return ratio + three_channels(lift - ratio @ LUMA) + warming, hue, pull


def _explained(amount: float, reason: str) -> tuple[float, str]:
    amount = round(float(amount), 2)
    return amount, "" if amount == 1 else f"{'changed less' if amount else 'left alone'}: {reason}"
