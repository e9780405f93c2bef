"""A batch of sitters before any light falls: reshaped, recoloured, and partly hidden."""

import torch
from torch import Tensor
from torch.nn import functional

from faceillum.portraits.relighting.head_maps import FINE, SIZE
from faceillum.portraits.relighting.network import brightness

from . import props
from .camera import to_light
from .dice import (
    Batch,
    Dice,
    blurred,
    constant,
    mean_on,
    normals_of,
    places,
    resized,
    sampled,
    slopes,
    step,
    unit,
)
from .models import SHAPES

_HANDS, _MASKS, _DARKENED = 0.15, 0.03, 0.35  # of the pictures


def dressed(sitters: Batch, dice: Dice) -> Batch:
    """Each sitter a little reshaped and recoloured, and some behind a hand, a thing or a mask."""
    each, shape = torch.arange(dice.count, device=dice.device), dice.index(SHAPES)
    wobble = 0.12 * dice.noise(7, SIZE, 2) + dice.normal(0.1, 2)
    fine = torch.cat([to_light(sitters["photo"]), sitters["matte"] / 255], 1)
    fine = sampled(fine, places(FINE, dice.device) + resized(wobble, FINE), "bicubic")
    even, matte = fine[:, :3].clamp(min=0), fine[:, 3:].clamp(0, 1)
    maps = torch.cat([sitters["shape"][each, shape].float(), sitters["labels"] / 255], 1)
    maps = sampled(maps, places(SIZE, dice.device) + wobble)
    normals, (height, openness, inside, likely, skin, relief, face, features, far) = (
        maps[:, :3],
        maps[:, 3:].split(1, 1),
    )

    melanin = dice.chance(_DARKENED) * dice.uniform(0, 1.6)
    even = _recoloured(even, melanin, skin, face, features, sitters["nose"], dice)
    even = _own_sheen(even, melanin, unit(normals), skin, sitters["own_light"], dice)
    tone = mean_on(even, resized(face * skin, FINE) + 1e-6)

    hand, cloth = (
        props.hand_or_thing(dice, tone),
        props.cloth_mask(dice, face, height, sitters["nose"]),
    )
    covered = torch.zeros_like(height)
    for prop, share in ((cloth, _MASKS), (hand, _HANDS)):
        cover, own = prop.cover * dice.chance(share), normals_of(prop.height)
        even = torch.lerp(even, prop.colour * resized(0.3 + 0.7 * own[:, 2:], FINE), cover)
        matte, cover = torch.maximum(matte, cover), resized(cover, SIZE)
        normals, height = torch.lerp(normals, own, cover), torch.lerp(height, prop.height, cover)
        skin, relief = torch.lerp(skin, prop.is_skin, cover), relief * (1 - cover)
        likely, covered = torch.maximum(likely, blurred(cover, 0.3)), torch.maximum(covered, cover)

    # Creases are dark, so the photograph's own detail gives the skin and the hair a fine relief.
    level = (brightness(even) + 0.05 * brightness(tone)).log()
    creases = dice.uniform(0, 0.12) * (blurred(level, 0.15) - blurred(level, 0.9))
    rough = resized(1 - relief, FINE) * dice.uniform(0, 0.25) * dice.noise(24, FINE)
    tilt = slopes(creases + rough + 0.03 * dice.noise(20, FINE))
    normals = resized(normals, FINE) + functional.pad(tilt, (0, 0, 0, 0, 0, 1))
    return {
        "even": even,
        "matte": matte,
        "normals": unit(normals),
        "height": height,
        "openness": torch.maximum(openness, covered),
        "unshadowed": torch.maximum(sitters["unshadowed"][each, shape] / 255, covered),
        "skin": resized(skin, FINE),
        "relief": resized(relief, FINE),
        "face": resized(face * inside * (1 - 0.8 * covered), FINE) * matte,
        "inside": resized(inside, FINE),
        "likely": likely,
        "far": resized(far * (1 - covered), FINE),
        "tone": tone,
        "gloss": dice.log_uniform(0.03, 0.4) * brightness(tone) * (0.7 * melanin).exp(),
    }


def _own_sheen(
    even: Tensor, melanin: Tensor, normals: Tensor, skin: Tensor, light: Tensor, dice: Dice
) -> Tensor:
    """Even light is not flat: the jaw and temples fall off, and dark skin shows its highlights."""
    facing = blurred((normals * light).sum(1, True).clamp(min=0), 0.3)
    falling = dice.chance(0.5) * dice.uniform(-0.2, 0.7) * blurred(skin, 0.6) * (1 - facing)
    shine = skin * facing ** dice.log_uniform(8, 40) * (0.4 * dice.noise(12, SIZE)).exp()
    level = mean_on(brightness(resized(even, SIZE)), skin + 1e-6)
    shine = shine * level * dice.uniform(0, 0.45) * (melanin.exp() - 1).clamp(max=2)
    return even * resized((-falling).exp(), FINE) + resized(shine, FINE)


def _recoloured(
    even: Tensor,
    melanin: Tensor,
    skin: Tensor,
    face: Tensor,
    features: Tensor,
    nose: Tensor,
    dice: Dice,
) -> Tensor:
    """Another person, as far as the network can tell: what is theirs, it has to leave alone."""
    body = resized((1.5 * blurred(torch.maximum(skin, face), 1)).clamp(max=1), FINE)
    x, y = (places(SIZE, dice.device) - nose).split(1, 1)
    beard = step(
        (dice.uniform(-6, -2.5) + dice.uniform(0, 0.6) * x.abs() - y) / dice.uniform(0.5, 1.5)
    )
    plain, features = resized(face * (1 - features), FINE), resized(features, FINE)
    beard = dice.chance(0.12) * dice.uniform(0.2, 1.4) * resized(beard, FINE)
    beard = beard * (1 + 0.3 * dice.normal(1, 1, FINE))
    freckles = (
        dice.chance(0.3)
        * dice.uniform(0.1, 0.9)
        * step(3 * (dice.noise(SIZE, FINE) - dice.uniform(1.2, 2.6)))
    )
    brown = melanin * (1 - 0.5 * features) + plain * (freckles + 0.04 * dice.noise(20, FINE))
    flush = dice.uniform(0, 0.05) * dice.noise(12, FINE) * constant((0, 1, 0.8), dice.device)
    stain = brown * constant((0.88, 1.05, 1.15), dice.device) + plain * (beard + flush)
    dye = dice.chance(0.4) * (dice.normal(0.25, 3) + dice.normal(0.4))
    level = (brightness(even) + 0.02).log()
    detail = dice.normal(0.18) * (level - blurred(level, 0.6))
    return (even * (detail - torch.lerp(dye, stain, body)).exp()).clamp(max=1.8)
