"""A batch of sitters before any light falls: reshaped, recoloured, and partly hidden."""

import torch
from torch import Tensor
from torch.nn import functional

from faceillum.portraits.relighting.head_maps import FINE, SIZE
from faceillum.portraits.relighting.network import brightness

from . import props
from .camera import to_light
from .dice import (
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
from .records import Dressed, Labels, Shapes, Sitters

_HANDS, _MASKS, _DARKENED, _BEARDS, _BOLDER = 0.13, 0.02, 0.45, 0.25, 0.5  # of the pictures
_DARKEST = 0.035  # the light from the darkest skin, well exposed


def dressed(sitters: Sitters, shapes: Shapes, dice: Dice) -> Dressed:
    """Each sitter a little reshaped and recoloured, and some behind a hand, a thing or a mask."""
    each, shape = torch.arange(dice.count, device=dice.device), dice.index(SHAPES)
    wobble = 0.12 * dice.noise(7, SIZE, 2) + dice.normal(0.1, 2)
    fine = torch.cat([to_light(sitters.photo), sitters.matte / 255], 1)
    fine = sampled(fine, places(FINE, dice.device) + resized(wobble, FINE), "bicubic")
    even, matte = fine[:, :3].clamp(min=0), fine[:, 3:].clamp(0, 1)
    maps = torch.cat([shapes.maps[each, shape].float(), sitters.labels / 255], 1)
    maps = sampled(maps, places(SIZE, dice.device) + wobble)
    normals, height, openness = maps[:, :5].split([3, 1, 1], 1)
    labels = Labels(*maps[:, 5:].split(1, 1))

    cheeks = labels.bare * labels.skin + 1e-6
    own_tone = mean_on(resized(even, SIZE), cheeks) + 1e-3
    room_to_darken = (brightness(own_tone) / _DARKEST).log().clamp(min=0)
    melanin = dice.chance(_DARKENED) * dice.uniform(0.1, 1) * room_to_darken
    even = _recoloured(_bolder(even, own_tone, labels, dice), melanin, labels, dice)
    even = _own_sheen(even, melanin, unit(normals), labels.skin, sitters.own_light, dice)
    tone = mean_on(resized(even, SIZE), cheeks)

    beard, hair = _beard(labels, sitters.mouth, tone, dice)
    even = torch.lerp(even, torch.minimum(hair, even), beard * matte)
    skin, relief, likely = labels.skin * (1 - resized(beard, SIZE)), labels.relief, labels.likely

    hand = props.hand_or_thing(dice, tone)
    cloth = props.cloth_mask(dice, labels.face, height, sitters.nose)
    covered = torch.zeros_like(height)
    for prop, share in ((cloth, _MASKS), (hand, _HANDS)):
        cover, own = prop.cover * dice.chance(share), normals_of(prop.height)
        even = torch.lerp(even, prop.colour * resized(0.3 + 0.7 * own[:, 2:], FINE), cover)
        matte, cover = torch.maximum(matte, cover), resized(cover, SIZE)
        normals, height = torch.lerp(normals, own, cover), torch.lerp(height, prop.height, cover)
        skin, relief = torch.lerp(skin, prop.is_skin, cover), relief * (1 - cover)
        likely, covered = torch.maximum(likely, blurred(cover, 0.3)), torch.maximum(covered, cover)

    # Creases are dark, so the photograph's own detail gives the skin and the hair a fine relief.
    level = (brightness(even) + 0.05 * brightness(tone) + 1e-6).log()
    creases = dice.uniform(0, 0.12) * (blurred(level, 0.15) - blurred(level, 0.9))
    rough = resized(1 - relief, FINE) * dice.uniform(0, 0.25) * dice.noise(24, FINE)
    tilt = slopes(creases + rough + 0.03 * dice.noise(20, FINE))
    normals = resized(normals, FINE) + functional.pad(tilt, (0, 0, 0, 0, 0, 1))
    labels = labels._replace(
        inside=resized(labels.inside, FINE),
        likely=likely,
        skin=resized(skin, FINE),
        relief=resized(relief, FINE),
        face=resized(labels.face * labels.inside * (1 - 0.8 * covered), FINE) * matte,
        far=resized(labels.far * (1 - covered), FINE),
    )
    return Dressed(
        even,
        matte,
        labels,
        unit(normals),
        height,
        openness=torch.maximum(openness, covered),
        unshadowed=torch.maximum(shapes.unshadowed[each, shape] / 255, covered),
        tone=tone,
        gloss=dice.log_uniform(0.03, 0.4) * brightness(tone) * (0.7 * melanin).exp(),
    )


def _bolder(even: Tensor, tone: Tensor, labels: Labels, dice: Dice) -> Tensor:
    """Darker brows, lashes, irises and stubble, and stronger lips, where a photograph has them."""
    darker = ((even + 0.01) / (0.7 * tone + 0.01)).log().clamp(-1.5, 0)
    features = (2 * (labels.face - labels.bare) - 1).clamp(min=0)
    more = dice.chance(_BOLDER) * dice.uniform(0.2, 1.2) * (0.3 * dice.noise(5, SIZE)).exp()
    return even * (darker * resized(more * features, FINE)).exp()


def _beard(labels: Labels, mouth: Tensor, tone: Tensor, dice: Dice) -> tuple[Tensor, Tensor]:
    """Where a beard, a goatee or a moustache hides the skin, and the colour of its hair."""
    x, y = (places(SIZE, dice.device) - mouth).split(1, 1)
    x = x.abs()
    top = dice.uniform(-1.5, 1) + dice.uniform(0, 0.8) * (x - 2.5).clamp(min=0)
    width = torch.lerp(dice.uniform(2, 4), dice.uniform(9, 10), dice.chance(0.7))
    chin = torch.minimum(top - y, width - x) - 9 * dice.chance(0.12)
    lip = torch.minimum(0.75 - (y - 1.3 + 0.12 * x**2).abs(), dice.uniform(2.6, 3.6) - x)
    depth = torch.maximum(chin / dice.uniform(0.3, 1.3), lip / 0.35 - 9 * dice.chance(0.15))
    grows = (2.5 * blurred(labels.face, 0.9)).clamp(max=1) * (1 - labels.features**2)
    density = step(depth + 0.25 * dice.noise(24, SIZE)) * grows
    density = density * dice.chance(_BEARDS) * dice.uniform(0.5, 1.4)
    hairs = dice.normal(1, 1, FINE)
    hairs = (hairs + hairs.roll(1, 2) + hairs.roll(2, 2)) * dice.uniform(0.05, 0.35)
    cover = (resized(density, FINE) * (1 + 0.4 * hairs)).clamp(0, 1)
    colour = brightness(tone) * (tone / brightness(tone) + 1e-3) ** dice.uniform(0, 1)
    mottled = 0.25 * dice.noise(30, FINE) - hairs
    return cover, colour * dice.log_uniform(0.03, 0.35) * mottled.exp()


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


def _recoloured(even: Tensor, melanin: Tensor, labels: Labels, dice: Dice) -> Tensor:
    """Another person, as far as the network can tell: what is theirs, it has to leave alone."""
    body = resized((1.5 * blurred(torch.maximum(labels.skin, labels.face), 1)).clamp(max=1), FINE)
    plain = resized(labels.face * (1 - labels.features), FINE)
    spots = step(3 * (dice.noise(SIZE, FINE) - dice.uniform(1.2, 2.6)))
    freckles = dice.chance(0.3) * dice.uniform(0.1, 0.9) * spots
    # The whites of eyes and teeth stay white, and lips and irises darken with the skin.
    level = brightness(even)
    is_pale = step((even[:, 2:] / (level + 1e-3) - 0.8) / 0.15) * resized(labels.features, FINE)
    brown = melanin * (1 - 0.7 * is_pale) + plain * (freckles + 0.04 * dice.noise(20, FINE))
    flush = dice.uniform(0, 0.05) * dice.noise(12, FINE) * constant((0, 1, 0.8), dice.device)
    redness = dice.uniform(0.4, 1.4) * constant((-0.12, 0.04, 0.15), dice.device)
    stain = brown * (1 + redness) + plain * flush
    dye = dice.chance(0.4) * (dice.normal(0.25, 3) + dice.normal(0.4))
    level = (level + 0.02).log()
    detail = dice.normal(0.18) * (level - blurred(level, 0.6))
    return (even * (detail - torch.lerp(dye, stain, body)).exp()).clamp(max=1.8)
