"""One portrait's shading under any light, its own included (notebook 09).

The model's shading is sharp only where the photograph shows skin. On hair, glasses and clothes,
whose shapes the model does not know, it is continued smoothly.
"""

from functools import cached_property

import cv2
import numpy as np

from ...core.filters import blur
from ...core.smoothing import ramp, spread, three_channels
from ...shading.lighting import LUMA, Lighting, shade
from .correction import lopsidedness, shading_error
from .light_fit import Estimate, sheen
from .stage import CM, Stage

_SCATTER = 0.17  # centimetres: light travels under the skin, and the fit is no more exact
_BROAD = 0.9  # centimetres: the finest shading that is put on what is not skin
_BOUNCE = 0.06  # of the light nearby, which the face throws into its own shadows
_BLACK = 0.02  # of well-lit skin: darker values are mostly noise and flare
# Logarithms of the ratios to the model, from what is surely not skin to what surely is.
_SKIN_BRIGHTNESS, _SKIN_HUE = (1.55, 0.7), (0.85, 0.4)
_FACE_ANYWAY = 0.8  # a beard or paint follows the face's relief too
_TEETH = 0.7  # the model has none, and its lips' shadow would turn them grey
_NEW_LIGHT = 0.25  # an RMS logarithm of new shading over old, from which the old is wholly removed


class Shader:
    """`modelled` is the shading (H, W, 3) of the estimated light, and `skin` a weight."""

    def __init__(self, stage: Stage, estimate: Estimate) -> None:
        self.stage, self.estimate = stage, estimate
        self.tone = (estimate.tone + 1e-6).astype(np.float32)
        self.seen = blur(stage.image, 0.6) / self.tone  # relative to well-lit skin
        self._openness, self._usual = three_channels(stage.openness), three_channels(stage.usual)
        sharp = self._sharp(estimate.lighting, gloss=1)
        self.skin = self._skin_likeness(sharp)
        self._detail = three_channels((1 - _BOUNCE) * self.skin * (1 - _TEETH * stage.mouth))
        self.modelled = self._settled(sharp)

        unexplained = self._unexplained(self.modelled)
        self.lopsided = lopsidedness(stage, self.skin, unexplained)
        broad = three_channels(self.lopsided)
        self._error = broad + shading_error(stage, self.skin, unexplained - broad, self.modelled)
        # Hair, brows and lashes: much darker than skin would be here.
        own_level = (unexplained - self._error) @ LUMA + np.log(stage.usual)
        self.dark = blur(ramp(own_level, -0.5, -1.5), 0.15 * CM)
        # Highlights, and whatever else is already as bright as lit skin.
        self.bright = blur(ramp(self.seen @ LUMA, 0.7, 1.4), 0.2 * CM)

    def shading(self, lighting: Lighting, gloss: float = 1) -> np.ndarray:
        """What multiplies the albedo under this light, (H, W, 3)."""
        return self._settled(self._sharp(lighting, gloss))

    def log_ratio(self, shading: np.ndarray) -> np.ndarray:
        """The logarithm of this shading over the old one.

        The nearer the new light is to the old, the more of the model's error it shares, so that
        the portrait's own light changes nothing.
        """
        ratio = np.log(shading / self.modelled)
        squares = (ratio[::4, ::4] ** 2).mean(-1)
        difference = np.sqrt(np.average(squares, weights=self.stage.face[::4, ::4]))
        return ratio - min(float(difference) / _NEW_LIGHT, 1) * self._error

    @cached_property
    def albedo(self) -> np.ndarray:
        """The stage's image without its light."""
        return self.stage.image / np.maximum(self.modelled * np.exp(self._error), 5 * _BLACK)

    @cached_property
    def hue(self) -> np.ndarray:
        """The albedo's smoothed colour at brightness 1; on bare skin, nearly the person's tone."""
        stage = self.stage
        plain = stage.matte * (1 - stage.eyes) * (1 - stage.mouth)
        local = blur(self.albedo * three_channels(plain) + 1e-5, 0.5 * CM)
        local /= three_channels(local @ LUMA)
        own = self.tone / (self.tone @ LUMA)
        return local + three_channels(0.75 * self.skin * np.sqrt(stage.bare) * (1 - self.dark)) * (
            own - local
        )

    def _sharp(self, lighting: Lighting, gloss: float) -> np.ndarray:
        lamps = shade(self.stage.surface, lighting, gloss * sheen(self.tone))
        fill = cv2.transform(self._openness, np.diag(lighting.fill + 1e-4))
        return blur(lamps + fill, _SCATTER * CM)

    def _settled(self, sharp: np.ndarray) -> np.ndarray:
        broad = spread(sharp, self.stage.head, _BROAD * CM)
        return broad + self._detail * (sharp - broad)

    def _unexplained(self, shading: np.ndarray) -> np.ndarray:
        """The logarithm of the photograph over an average face in this tone and shading."""
        return np.log((self.seen + _BLACK) / (shading * self._usual + _BLACK))

    def _skin_likeness(self, sharp: np.ndarray) -> np.ndarray:
        unexplained = self._unexplained(blur(sharp, 0.5 * CM))
        (red, green, blue), brightness = cv2.split(unexplained), unexplained @ LUMA
        off_hue = abs(red - green) + abs(blue - brightness)
        like = ramp(abs(brightness), *_SKIN_BRIGHTNESS) * ramp(off_hue, *_SKIN_HUE)
        like = ramp(blur(like, 0.4 * CM), 0.4, 0.9)  # patches, not pixels
        like = np.maximum(like, _FACE_ANYWAY * self.stage.face**2)
        return blur(self.stage.head * like, 0.35 * CM)
