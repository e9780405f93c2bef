"""Relighting by the ratio of new shading to old, worked out on the stage (notebook 09).

The model's shading is sharp only where the photograph shows skin. On hair, glasses and clothes it
is continued smoothly. The old shading is then corrected from the photograph, since a real shadow
never lies exactly where the model's does.
"""

from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from ..core.filters import blur
from ..core.warps import sample
from ..shading.lighting import LUMA, Lighting, shade
from .cone import Estimate, sheen
from .stage import CM, Stage, ramp, spread

_SCATTER = 0.17  # centimetres: light travels under the skin, and the fit is no more exact
_BOUNCE = 0.06  # of the light nearby, which the face throws into its own shadows
_BROAD = 1.3  # centimetres
_MOST_GAIN, _MOST_GAIN_OFF_SKIN = 10.0, 2.5
_SHIFT = 0.45
_V0, _V1, _V2 = 0.01, 0.25, 0.04
_S0, _S1, _A = 0.03, 1.0, 0.02
_TINT = 0.8
_WARMTH = 0.06
_GR, _GE = 0.8, 0.03
_DARK = 0.6
_MIS = (0.12, 0.28)
_G0=0.0
_SB=0.35
_CC = 0.3


class Change(NamedTuple):
    """What relighting does to the stage's pixels."""

    gain: np.ndarray  # (H, W, 3) multiplies linear values
    hue: np.ndarray  # (H, W, 3) of brightness 1: the colour that they are then drawn toward
    pull: np.ndarray  # (H, W) by this share


class Shader:
    """One portrait's shading under any light, and the change from its own light to that."""

    def __init__(self, stage: Stage, estimate: Estimate) -> None:
        self.stage, self.estimate = stage, estimate
        self._tone = (estimate.tone + 1e-6).astype(np.float32)
        self._warmth = _WARMTH * np.clip(np.log(self._tone / (self._tone @ LUMA)), -0.5, 0.5)
        sharp = self._sharp(estimate.lighting, 1.0)
        self.skin = self._skin_likeness(sharp)
        self._detail = (1 - _BOUNCE) * cv2.merge([self.skin] * 3)
        self.modelled = self._settled(sharp)

    def shading(self, lighting: Lighting, gloss: float = 1.0) -> np.ndarray:
        """What multiplies the albedo under this light, (H, W, 3)."""
        return self._settled(self._sharp(lighting, gloss))

    def _sharp(self, lighting: Lighting, gloss: float) -> np.ndarray:
        matte, shine = shade(self.stage.surface, lighting)
        mix = np.c_[np.diag(gloss * sheen(self._tone)), lighting.fill + 1e-4]
        return blur(matte + cv2.transform(shine, mix), _SCATTER * CM)

    def _settled(self, sharp: np.ndarray) -> np.ndarray:
        broad = spread(sharp, self.stage.head, _BROAD)
        return broad + self._detail * (sharp - broad)

    def _deviation(self, shading: np.ndarray) -> np.ndarray:
        """The logarithm of the photograph over plain skin under this shading."""
        seen = blur(self.stage.image, 0.6) / self._tone
        return np.log((seen + 0.02) / (shading * self.stage.usual[..., None] + 0.02))

    def _skin_likeness(self, sharp: np.ndarray) -> np.ndarray:
        """How far the model's own relief can be believed. The middle of a face always is."""
        deviation = self._deviation(blur(sharp, 0.5 * CM))
        brightness = deviation @ LUMA
        off_hue = abs(deviation[..., 0] - deviation[..., 1]) + abs(deviation[..., 2] - brightness)
        like = ramp(abs(brightness), 1.3, 0.6) * ramp(off_hue, 0.7, 0.35)
        like = ramp(blur(like, 0.4 * CM), 0.4, 0.9)
        return blur(self.stage.head * np.maximum(like, 0.8 * self.stage.face**2), _SB * CM)

    @cached_property
    def correction(self) -> np.ndarray:
        """The logarithm of the old shading over the model's, (H, W, 3).

        The photograph's deviation from the model is albedo, or else error in the shading. Albedo
        is much the same on both halves of a face, and the shading errs most in shadows and near
        their edges. With those variances, least squares divides the deviation between the two.
        """
        stage = self.stage
        deviation, level = self._deviation(self.modelled), np.log(self.modelled @ LUMA + 0.02)
        reach = np.ones((2 * round(_SHIFT * CM) + 1,) * 2)
        step = blur(cv2.morphologyEx(level, cv2.MORPH_GRADIENT, reach), 0.3 * CM)
        error = (_V0 + _V1 * step**2 + _V2 * np.minimum(level, 0) ** 2) * self.skin
        shared = _S0 + _S1 * (1 - stage.bare) ** 2

        twin_error = sample(error + _A / (self.skin**2 + 0.01), stage.mirror)
        told = stage.mirror_seen * shared / (shared + twin_error)
        surprise = deviation - told[..., None] * sample(deviation, stage.mirror)
        share = error / (error + _A + shared * (1 - told))
        limit = 2 * np.sqrt(error) + 1e-3
        share /= np.sqrt(1 + (share * (surprise @ LUMA) / limit) ** 2)
        grey = (surprise @ LUMA)[..., None]
        surprise = grey + _CC * (surprise - grey)
        return blur(share[..., None] * surprise, 0.1 * CM)

    @cached_property
    def _old(self) -> np.ndarray:
        level = np.log(self.modelled @ LUMA)
        old = np.log(self.modelled) + self.correction
        return old

    @cached_property
    def doubt(self):
        return float(np.interp(self.estimate.misfit, _MIS, [_G0, 1]))

    @cached_property
    def _guide(self):
        level = np.log(blur(self.stage.image @ LUMA, 0.6) / (self._tone @ LUMA) + 0.03)
        return cv2.ximgproc.createGuidedFilter(level, round(_GR * CM), _GE)

    @cached_property
    def _dark(self):
        d = (self._deviation(self.modelled) - self.correction) @ LUMA + np.log(self.stage.usual)
        return blur(ramp(d, -0.5, -1.5), 0.15 * CM)

    @property
    def albedo(self) -> np.ndarray:
        """The stage's linear image without its light."""
        return self.stage.image / np.maximum(np.exp(self._old), 1 / _MOST_GAIN)

    @cached_property
    def _albedo_hue(self) -> np.ndarray:
        plain = (self.stage.matte * (1 - self.stage.eyes) * (1 - self.stage.mouth))[..., None]
        local = blur(self.albedo * plain + 1e-5, 0.5 * CM)
        local /= (local @ LUMA)[..., None]
        return local + (0.7 * self.skin * self.stage.bare)[..., None] * (self._tone / (self._tone @ LUMA) - local)

    def difference(self, shading: np.ndarray) -> float:
        """The RMS logarithm of this shading over the portrait's own, on the face."""
        some = np.s_[::4, ::4]
        ratios = np.log((shading[some] + 0.05) / (self.modelled[some] + 0.05))
        weights = self.stage.face[some] + 1e-9
        return float(np.sqrt(np.average((ratios**2).mean(-1), weights=weights)))

    def change(self, shading: np.ndarray, amount: np.ndarray, gentle: bool = False) -> Change:
        """The change to this shading, or at each pixel the share `amount` of it."""
        stage = self.stage
        corrected = min(self.difference(shading) / 0.25, 1.0)
        gain = np.log(shading / self.modelled) - corrected * self.correction
        level = gain @ LUMA
        lift = level.copy()
        if gentle:
            lift += self.doubt * (self._guide.filter(lift) - lift)
            lift -= 0.65 * self.doubt * np.minimum(lift, 0)
        most = np.log(_MOST_GAIN_OFF_SKIN + (_MOST_GAIN - _MOST_GAIN_OFF_SKIN) * self.skin)
        if gentle: most = most * (1 - 0.25 * self.doubt)
        up = np.maximum(lift, 0)
        lift += (1 - _DARK * self._dark) * up / np.sqrt(np.sqrt(1 + (up / most) ** 4)) - up
        gain += (lift - level)[..., None]
        lift = np.exp(lift)
        share = amount * stage.matte
        gain -= (gain @ LUMA * self.skin)[..., None] * self._warmth
        gain = np.exp(gain * share[..., None])
        hue = self._albedo_hue * shading
        hue /= (hue @ LUMA)[..., None]
        pull = _TINT * np.maximum(1 - lift**-0.6, 0) * share * (1 - stage.eyes) * (1 - stage.mouth)
        return Change(gain, hue, pull)
