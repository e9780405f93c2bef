"""What to do to a face: the shading that it should have, and how much of the change to make."""

from typing import NamedTuple

import numpy as np

from ..core.directions import direction
from ..shading.lighting import LUMA, Lighting, as_lighting
from .relighting import Shader

SOFT_FRONTAL = as_lighting(direction(0, 8), ambient=0.4, softness=20)
_SOFT_GLOSS = 0.6
_Q = 0.7
_BRIGHT = 0.33
_UNEVEN = (0.12, 0.25)
_POOR_FIT = "the head fits poorly"


class Plan(NamedTuple):
    shading: np.ndarray
    amount: float
    note: str
    gentle: bool = False


def _plan(shading: np.ndarray, amount: float, reason: str) -> Plan:
    amount = round(float(amount), 2)
    note = "" if amount == 1 else f"{'changed less' if amount else 'left alone'}: {reason}"
    return Plan(shading, amount, note)


def relit(shader: Shader, lighting: Lighting, gloss: float, quality: float) -> Plan:
    """A light that was asked for is always shown, at half strength on the poorest fit."""
    return _plan(shader.shading(lighting, gloss), np.interp(quality, [0, 0.6], [0.5, 1]), _POOR_FIT)


def evened(shader: Shader, quality: float) -> Plan:
    """Soft frontal light, as bright as the lit side was, as far as it is needed and safe."""
    shading, bare = shader.shading(SOFT_FRONTAL, _SOFT_GLOSS), shader.stage.bare[::2, ::2] + 1e-9
    ratios = np.log((shader.modelled[::2, ::2] @ LUMA + 0.05) / (shading[::2, ::2] @ LUMA + 0.05))
    usual = np.average(ratios, weights=bare)
    unevenness = np.sqrt(np.average((ratios - usual) ** 2, weights=bare))
    lit_side = np.quantile(ratios, _Q, weights=bare, method="inverted_cdf")
    tone = float(shader.estimate.tone @ LUMA) * np.average(shading[::2, ::2] @ LUMA, weights=bare)
    lit_side = max(usual, min(lit_side, np.log(_BRIGHT / tone)))
    need, trust = np.interp(unevenness, _UNEVEN, [0, 1]), np.interp(quality, [0, 0.6], [0, 1])
    even = "the light is nearly even" if need > 0.005 else "the light is already even"
    return _plan(shading * float(np.exp(lit_side)), need * trust, even if need <= trust else _POOR_FIT)._replace(gentle=True)
