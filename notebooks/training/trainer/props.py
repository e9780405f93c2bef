"""What is put before a training face, and behind it: hands, things, masks, walls and neighbours."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from faceillum.portraits.relighting.head_maps import FINE, SIZE

from .dice import Dice, blurred, constant, length, places, resized, sampled, step


class Prop(NamedTuple):
    cover: Tensor  # (N, 1, FINE, FINE)
    height: Tensor  # (N, 1, SIZE, SIZE) centimetres
    colour: Tensor  # (N, 3, FINE, FINE) albedo
    is_skin: Tensor  # (N, 1, 1, 1)


def _any_colour(dice: Dice) -> Tensor:
    return (dice.log_uniform(0.01, 1.2) * (dice.uniform(0, 1) * dice.normal(0.8, 3)).exp()).clamp(
        max=1.3
    )


def _rod(
    start: Tensor, turn: Tensor, reach: Tensor | float, radius: Tensor
) -> tuple[Tensor, Tensor]:
    """How far inside a rod with round ends each place lies, and how high the rod stands there."""
    axis, offset = torch.cat([turn.sin(), turn.cos()], 1), places(SIZE, turn.device) - start
    along = ((offset * axis).sum(1, True) / reach).clamp(0, 1) * reach
    distance = length(offset - along * axis)
    return radius - distance, (radius**2 - distance**2).clamp(min=0).sqrt() * (1.5 / radius).clamp(
        max=1
    )


def hand_or_thing(dice: Dice, tone: Tensor) -> Prop:
    """A hand on its arm, or a rod with a round head, such as a microphone."""
    is_hand, size = dice.chance(0.65), dice.uniform(0.8, 1.15)
    middle = dice.normal(4.5, 2) + constant((0, -4.0), dice.device)
    turn = dice.normal(0.9)
    palm = size * torch.lerp(dice.uniform(1, 3.2), dice.uniform(3, 4), is_hand)
    rods = [
        _rod(middle, turn, 0.01 + 2 * is_hand, palm),
        _rod(middle, turn + 3.14, 30, 0.68 * palm),
    ]
    fanned, straight = dice.uniform(0, 0.25), dice.uniform(0.4, 1.3).clamp(max=1)
    for finger in (-1.5, -0.5, 0.5, 1.5, 2.3):
        knuckle = middle + 1.75 * finger * size * torch.cat([turn.cos(), -turn.sin()], 1) * 0.9
        reach = size * straight * (13 - 1.2 * finger**2 + dice.normal(0.8))
        radius = 0.95 * size * is_hand - (1 - is_hand)
        rods.append(_rod(knuckle, turn + finger * fanned + dice.normal(0.04), reach, radius))
    depth = torch.stack([depth for depth, _ in rods]).amax(0)
    height = torch.stack([height * (depth > 0) for depth, height in rods]).amax(0)
    colour = torch.lerp(
        _any_colour(dice), tone * dice.tint(0.06, 0.03) * dice.normal(0.35).exp(), is_hand
    )
    colour = colour * (0.1 * dice.noise(24, FINE) + 0.05 * dice.noise(80, FINE)).exp()
    tilt = ((places(SIZE, dice.device) - middle) * dice.normal(0.4, 2)).sum(1, True).clamp(-3, 4)
    height = height + tilt + dice.uniform(2.5, 5) + 0.25 * dice.noise(14, SIZE)
    return Prop(step(resized(depth, FINE) / dice.uniform(0.08, 0.3)), height, colour, is_hand)


def cloth_mask(dice: Dice, face: Tensor, height: Tensor, nose: Tensor) -> Prop:
    """Cloth stretched from the bridge of the nose to below the chin."""
    x, y = (places(SIZE, dice.device) - nose).split(1, 1)
    below = dice.uniform(0, 1.6) - dice.uniform(0.15, 0.4) * (x**2 + 1).sqrt() - y
    cover = step(resized(torch.minimum(below, 2 * blurred(face, 0.4) - 0.5), FINE) / 0.1)
    folds = dice.uniform(0, 0.15) * torch.sin(3 * y + 0.03 * x**2 + dice.noise(6, SIZE))
    stretched = blurred(torch.max_pool2d(height.clamp(min=-10), 9, 1, 4), 1.2) + 0.6 + folds
    surgical = constant((0.45, 0.65, 0.85), dice.device) * dice.uniform(0.6, 1.3)
    colour = torch.lerp(_any_colour(dice), surgical, dice.chance(0.35))
    pattern = dice.chance(0.25) * 0.8 * step(4 * dice.noise(50, FINE)) + resized(folds, FINE)
    return Prop(cover, stretched, colour * (-pattern).exp(), dice.chance(0))


def wall(dice: Dice, tone: Tensor, others: Tensor) -> Tensor:
    """Plain, skin-coloured or patched, or an enlarged corner of the `others`' photographs."""
    skin_like = tone * (dice.tint(0.07, 0.05) * dice.normal(0.5).exp()) ** dice.uniform(0, 1)
    plain = torch.lerp(_any_colour(dice), skin_like, dice.chance(0.5))
    mottled = dice.uniform(0, 0.5) ** 2 * (dice.noise(3, FINE, 3) + 0.2 * dice.noise(60, FINE))
    plain = plain * mottled.exp()
    patches = dice.chance(0.3) * step(dice.log_uniform(1, 30) * dice.noise(7, FINE))
    corner = constant((1.0, 0.0), dice.device) * (28 * dice.chance(0.5) - 14) + dice.normal(1, 2)
    at = dice.uniform(0.15, 0.35) * places(FINE, dice.device).flip(1) + corner
    busy = sampled(others, at + dice.noise(6, FINE, 2) * constant((0.5, 4.0), dice.device))
    return torch.lerp(torch.lerp(plain, _any_colour(dice), patches), busy, dice.chance(0.35))


def shadow_behind(dice: Dice, matte: Tensor) -> Tensor:
    """What multiplies a wall where the sitter's shadow falls on it, or it has folds and corners."""
    beside = sampled(resized(matte, SIZE), places(SIZE, dice.device) + dice.normal(4, 2))
    cast = torch.lerp(blurred(beside, 0.4), blurred(beside, 2), dice.uniform(0, 1))
    folds = functional.interpolate(dice.normal(1, 1, 9)[:, :, :2], SIZE, mode="bicubic")
    darker = dice.chance(0.4) * dice.uniform(0.2, 2) * cast + dice.uniform(0, 0.9) ** 2 * folds
    return resized((-darker).exp(), FINE)


def neighbour(dice: Dice, others: Tensor, mattes: Tensor) -> tuple[Tensor, Tensor]:
    """Somebody else, close beside the sitter, and their matte."""
    side = dice.uniform(13, 22) * (2 * dice.chance(0.5) - 1)
    offset = torch.cat([side, dice.normal(5)], 1)
    at = (places(FINE, dice.device) - offset) * dice.uniform(0.85, 1.3)
    image, matte = sampled(torch.cat([others, mattes], 1), at).split(3, 1)
    return image, matte * step((17 - at[:, :1].abs()) / 0.3)
