"""A scene as any camera and any editor might have left it, with its target treated alike."""

import functools

import numpy as np
import torch
from torch import Tensor

from faceillum.portraits.relighting import tones
from faceillum.portraits.relighting.head_maps import COARSE, FINE, SIDE
from faceillum.portraits.relighting.network import brightness

from .dice import Dice, blurred, mean_on, places, resized, sampled, step
from .records import Scene, Shot

_MOST_GAIN, _MOST_ON_THE_FACE = 8, 24  # asked for more, a network fogs hair and lifts mere noise
_BRIGHT_SKIN = 0.33  # past this mean, lifting the shadows only washes a face out
_FAINTEST = 0.0004  # each such amount of light in a shadow can bear to be lifted once more
_GREY, _CUT, _SMEARED = 0.1, 0.3, 0.22  # of the pictures


def to_light(photo: Tensor) -> Tensor:
    """`tones.to_light` of bytes."""
    return _table(photo.device)[photo.int()]


@functools.cache
def _table(device: torch.device) -> Tensor:
    return torch.tensor(tones.to_light(np.arange(256, dtype=np.uint8)[None])[0], device=device)


def to_tones(light: Tensor) -> Tensor:
    """`tones.to_tones`, without its clipping, so that too much light still has a slope."""
    excess = (light - tones.KNEE).clamp(min=0)
    linear = light - excess**2 / (tones.ROOM + excess)
    curve = 1.055 * linear.clamp(min=0.0031308) ** (1 / 2.4) - 0.055
    return torch.where(linear < 0.0031308, 12.92 * linear, curve)


def smeared(scene: Scene, dice: Dice) -> Scene:
    """Some are cut tight around the face, and padded by drawing their last pixels out."""
    (low, high), (first, last) = _bounds(scene.face), _bounds(scene.matte * scene.inside)
    low = torch.maximum(low - dice.uniform(-0.7, 3, 2), first + 0.4)
    high = torch.minimum(high + dice.uniform(-0.7, 3, 2), last - 0.4)
    uncut = SIDE * (1 - dice.chance(_SMEARED))
    low, high = low - uncut, high + uncut

    at, coarse = places(FINE, dice.device), places(COARSE, dice.device)
    kept = step(torch.minimum(at - low, high - at).amin(1, True) / 0.1)
    images = torch.cat([scene.lit, scene.even, scene.matte, scene.inside], 1)
    lit, even, matte, inside = sampled(images, at.clamp(low, high), "nearest").split(
        [3, 3, 1, 1], 1
    )
    return Scene(
        lit,
        even,
        matte,
        scene.matte_known * (0.1 + 0.9 * kept),
        scene.relief * kept,
        scene.face * kept,
        inside,
        sampled(scene.likely, coarse.clamp(low, high)),
    )


def _bounds(weights: Tensor) -> tuple[Tensor, Tensor]:
    """The least and the greatest place (N, 2, 1, 1) at which the weights are over a half."""
    at, off = places(COARSE, weights.device), resized(weights, COARSE) < 0.5
    return (at + SIDE * off).amin((2, 3), True), (at - SIDE * off).amax((2, 3), True)


def photographed(scene: Scene, dice: Dice) -> Shot:
    """The picture as it is seen, the same without fine noise, and its target.

    A gain that was scored on the noisy picture would learn to cancel that noise, which is speckle
    at the photograph's full size.
    """
    *pair, flare = _graded(scene, is_colour := 1 - dice.chance(_GREY), dice)
    softness = dice.chance(0.55) * dice.uniform(-0.7, 1)  # below 0 it sharpens
    roots = (image.sqrt() for image in pair)  # as an editor does, in tones
    lit, even = (root.lerp(blurred(root, 0.1), softness).clamp(min=0) ** 2 for root in roots)
    lit = lit.clamp(max=tones.WHITE)
    most = _MOST_GAIN + (_MOST_ON_THE_FACE - _MOST_GAIN) * scene.relief
    signal = blurred((brightness(lit) - flare).clamp(min=0), 0.4)
    reach = torch.minimum(most, 1 + signal / _FAINTEST) * brightness(lit)
    target = (even * (reach / (brightness(even) + 1e-6)).clamp(max=1)).clamp(max=tones.WHITE)
    blotches = is_colour * dice.uniform(0, 1) ** 2 * 0.012 * dice.noise(40, FINE, 3)  # as JPEG's
    clean = (lit + 2 * (lit + 1e-3).sqrt() * (blotches - brightness(blotches))).clamp(
        0, tones.WHITE
    )
    grain = dice.normal(1, 1, FINE) + 0.5 * is_colour * dice.noise(FINE // 2, FINE, 3)
    seen = to_tones(clean) + dice.log_uniform(0.001, 0.025) * grain

    at, reach = places(FINE, dice.device), [dice.uniform(3, 24, 2) for _ in range(2)]
    margin = torch.minimum(reach[0] - at, reach[1] + 2 + at).amin(1, True)
    inside = scene.inside * torch.maximum(step(margin / 0.06), 1 - dice.chance(_CUT))
    seen = to_light((255 * seen * inside).clamp(0, 255).round())
    padded = dice.chance(0.25)  # with black, of which the network is not told
    clean, target, matte = (
        one * inside.lerp(torch.ones_like(inside), 1 - padded)
        for one in (clean, target, scene.matte)
    )
    face, inside = scene.face * inside, torch.maximum(inside, padded)
    return Shot(seen, clean, target, inside, matte, face)


def _graded(scene: Scene, is_colour: Tensor, dice: Dice) -> tuple[Tensor, Tensor, Tensor]:
    """The pair with one contrast, saturation, cast and black level, exposed for the lit side.

    The target is as bright as that side, but not washed out unless the whole picture is. The third
    result is the flare: light that both have everywhere, and that shows nothing.
    """
    face, pair = scene.face + 1e-6, torch.stack([scene.lit, scene.even]).clamp(min=1e-5)
    level = mean_on(brightness(scene.even), face)
    exposed = level.clamp(max=0.45) * (dice.normal(0.35) - 0.1).exp()
    exposed = torch.lerp(exposed, dice.log_uniform(0.02, 0.5), dice.chance(0.15))
    harsh = dice.chance(0.15)
    exposed = torch.lerp(exposed, dice.log_uniform(0.35, 1.2), harsh)
    contrast = (0.04 + dice.normal(0.16) + harsh * dice.uniform(0, 0.5)).exp()
    saturation = is_colour * contrast**0.7 * dice.normal(0.2).exp()
    grey, cast = brightness(pair.flatten(0, 1)).unflatten(0, (2, -1)), dice.tint(0.1, 0.025)
    # A camera's curve makes shadows more saturated than highlights, and editors tone them apart.
    darkness = ((level + 1e-3) / (grey + 0.05 * level + 1e-3)).log().clamp(min=-0.8)
    saturation = saturation * (dice.chance(0.7) * dice.uniform(-0.08, 0.28) * darkness).exp()
    cast = cast * dice.tint(0.04, 0.025) ** darkness
    colour = (cast**is_colour * (pair / grey) ** saturation).flatten(0, 1)
    pair = (
        exposed * (grey / level) ** contrast * (colour / brightness(colour)).unflatten(0, (2, -1))
    )
    black = exposed * dice.chance(0.4) * dice.uniform(-0.015, 0.035)
    lit, even = (pair + black).clamp(min=0)

    before, after = (mean_on(brightness(one.clamp(max=tones.WHITE)), face) for one in (lit, even))
    dimmed = torch.maximum(before, after.clamp(max=_BRIGHT_SKIN)) / (after + 1e-6)
    even = even * torch.lerp(torch.ones_like(dimmed), dimmed.clamp(max=1), scene.matte)
    return lit, even, black.clamp(min=0)
