"""Pairs of pictures in amounts of light: a sitter in any light, and in soft frontal light."""

import torch
from torch import Tensor

from faceillum.portraits.relighting.first_guess import LAMPS
from faceillum.portraits.relighting.head_maps import COARSE, FINE, SIZE
from faceillum.portraits.relighting.network import brightness, on_a_ball

from . import lights, props
from .camera import to_light
from .dice import (
    Batch,
    Dice,
    blurred,
    constant,
    mean_on,
    places,
    resized,
    sampled,
    step,
    unit,
)
from .dressing import dressed
from .lights import Key

_AS_THEY_ARE = 0.08  # of the pictures are in soft frontal light already
_OBJECT_SHADOWS, _NEW_WALLS, _NEIGHBOURS = 0.5, 0.65, 0.25


def rendered(sitters: Batch, rooms: Tensor, dice: Dice) -> Batch:
    """Evenly lit photographs, times a shading that is made afresh."""
    scene = dressed(sitters, dice)
    even, matte, face = scene["even"], scene["matte"], scene["face"]
    as_it_is = dice.chance(_AS_THEY_ARE)
    shading, shine, keys, room, fill = _light(scene, rooms, dice)

    # The light is white on the whole, and as bright as before on the lit side of the face.
    frontal_fill = dice.uniform(0.3, 0.8)
    frontal = (scene["normals"] * sitters["own_light"]).sum(1, True).clamp(min=0)
    frontal = frontal + frontal_fill * resized(scene["openness"], FINE)
    ratio = (shading + 1e-4) / blurred(frontal, 0.15) * (1 + frontal_fill)
    white = _white(ratio, even, face)
    around = (blurred(ratio * matte, 2) + 0.02 * white) / (blurred(matte, 2) + 0.02)
    ratio = torch.lerp(around, ratio, matte)
    lit = torch.lerp((even * ratio + shine) / white, even, as_it_is)

    lamps = constant(tuple(LAMPS.ravel()), dice.device).reshape(1, -1, 3).expand(dice.count, -1, -1)
    keys = [key._replace(colour=key.colour / white) for key in keys]
    scene |= lights.truth(keys, lamps, room / white.flatten(1)[:, None], (fill / white).flatten(1))
    known = 1 - as_it_is.flatten()
    scene["known"] = torch.stack([torch.ones_like(known), known, known], 1)
    return scene | _placed(scene, lit, dice)


def flashed(sitters: Batch, dice: Dice) -> Batch:
    """Sums of one person's real photographs, each in a lamp's colour."""
    frames, lamps = sitters["flashes"].flatten(2).float() / 255, sitters["lights"]
    inside, likely, _, relief, face, _, _ = (sitters["labels"] / 255).split(1, 1)
    each = torch.arange(dice.count, device=dice.device)
    evenly = 1 / (12 * (lamps @ lamps.mT - 1)).exp().sum(2, True)
    brightest = unit(dice.normal(1, 3).flatten(1))[..., None]
    room = evenly * (dice.uniform(0, 2.5)[:, 0] * (lamps @ brightest)).exp()
    room = room * dice.tint(0.1, 0.02).flatten(1)[:, None] / room.sum(1, True)
    room = room * (dice.log_uniform(0.03, 2.5) * dice.chance(0.7))[:, 0]
    mix, keys = room.clone(), []
    for strength in (torch.ones_like(dice.chance(1)), dice.chance(0.15) * dice.uniform(0.1, 0.8)):
        first, second = (dice.index(lamps.shape[1]) for _ in range(2))
        nearer = (lamps[each, first, 2] > 0) | (lamps[each, first, 2] > lamps[each, second, 2])
        chosen, colour = torch.where(nearer, first, second), strength * dice.tint(0.08, 0.02)
        mix[each, chosen] += colour.flatten(1)
        keys.append(Key(lamps[each, chosen][..., None, None], colour, strength))
    near_camera = (lamps[..., 2:] > 0.98).float()
    frontal = near_camera / near_camera.sum(1, True) + 0.35 * evenly / evenly.sum(1, True)
    lit, even = ((weights.mT @ frames).unflatten(2, (FINE, FINE)) for weights in (mix, frontal))

    inside, face = resized(inside, FINE), resized(face * inside, FINE)
    white = _white((lit + 0.01) / (even + 0.01), even.expand_as(lit), face)
    colour = dice.uniform(0, 1) * constant((0.45, -0.12, -0.4), dice.device) * resized(relief, FINE)
    skin = colour.exp() * dice.log_uniform(0.1, 0.6) / mean_on(even, face)
    lit, even, matte = lit / white * skin, even * skin, step((inside - 0.45) / 0.3)
    border, framed = mean_on(lit, face) * dice.uniform(0.2, 0.8), dice.chance(0.6)
    keys = [key._replace(colour=key.colour / white) for key in keys]
    scene = lights.truth(keys, lamps, room / white.flatten(1)[:, None], 0 * white.flatten(1))
    return scene | {
        "lit": lit + (1 - matte) * border,
        "even": even + (1 - matte) * border,
        "matte": matte,
        "matte_known": torch.ones_like(matte),
        "relief": resized(relief, FINE),
        "face": face,
        "likely": resized(likely, COARSE),
        "inside": torch.maximum(inside, framed),
        "known": torch.ones_like(scene["direction"]),
    }


def as_they_sat(sitters: Batch, dice: Dice) -> Batch:
    """Photographs of which only the light's direction is known, before other walls."""
    inside, likely, _, relief, face, _, far = resized(sitters["labels"] / 255, FINE).split(1, 1)
    photo, matte = to_light(sitters["photo"]), sitters["matte"] / 255
    direction = sitters["own_light"].flatten(1)
    scene = {
        "even": photo,
        "matte": matte,
        "relief": relief,
        "face": face * inside,
        "inside": inside,
        "likely": likely,
        "far": far,
        "direction": direction,
        "share": torch.full_like(direction[:, 0], 0.3),
        "ball": lights.ball(direction[:, None], 0 * direction[:, None], 0 * direction),
        "known": 0 * direction + constant((0, 1, 0), dice.device).flatten(),
    }
    return scene | _placed(scene, photo, dice)


def _white(ratio: Tensor, even: Tensor, face: Tensor) -> Tensor:
    """The colour of a light's lit side, at the brightness that evening it out should keep."""
    before = brightness(even)
    after = brightness(ratio) * before
    lit_side, evenly = (mean_on(level, face * level + 1e-9) + 1e-6 for level in (after, before))
    colour = mean_on(ratio, face * (after / lit_side) ** 2 + 1e-6)
    return colour / brightness(colour) * lit_side / evenly


def _light(
    scene: Batch, rooms: Tensor, dice: Dice
) -> tuple[Tensor, Tensor, list[Key], Tensor, Tensor]:
    """The matte shading and the highlights of up to two keys, a room and a fill; and those."""
    normals, height, skin = scene["normals"], scene["height"], scene["skin"]
    has_key = dice.chance(0.8)
    strengths = has_key, has_key * dice.chance(0.25) * dice.log_uniform(0.12, 1.2)
    lamps = constant(tuple(LAMPS.ravel()), dice.device).reshape(-1, 3)
    room = rooms[dice.index(len(rooms))]
    room = torch.lerp(brightness(room.mT).mT, room, dice.uniform(0, 0.8)[:, 0])
    room = room / on_a_ball(lamps, room).sum(1, True)
    # Beside the sun or a lamp, the sky and the walls are more often cool than warm.
    cool = (dice.uniform(-0.1, 0.25) * constant((-1.0, 0.0, 1.3), dice.device)).exp()
    ambient = torch.lerp(torch.ones_like(has_key), dice.log_uniform(0.02, 1.0), has_key)
    in_the_dark = has_key * dice.chance(0.06)  # where shadows are black
    ambient = (1 - 0.99 * in_the_dark) * ambient * cool * dice.tint(0.06, 0.025)
    evenly = dice.uniform(0, 1) ** 2 * (0.25 + 0.75 * has_key)
    room, fill = room * ((1 - evenly) * ambient).flatten(1)[:, None], evenly * ambient / 1.5

    rays = (lamps @ resized(normals, SIZE).flatten(2)).clamp(min=0) * scene["unshadowed"].flatten(2)
    soft = (room.mT @ rays).unflatten(2, (SIZE, SIZE))
    shading = resized(torch.lerp(soft, blurred(soft, 0.25), 0.7) + fill * scene["openness"], FINE)
    pores = unit(normals + dice.uniform(0, 0.06) * dice.noise(SIZE, FINE, 3))
    roughness, shine, keys = dice.uniform(0.2, 0.5), torch.zeros_like(shading), []
    for strength, blocked in zip(strengths, (_OBJECT_SHADOWS, 0)):
        key = lights.random_key(dice, strength)
        cosine = (normals * key.direction).sum(1, True)
        direct = (cosine + (cosine**2 + (0.4 * key.radius) ** 2).sqrt()) / 2
        direct = direct * lights.unshadowed(height, key)
        passing = torch.ones_like(direct)
        if blocked:
            passing = torch.lerp(
                passing, lights.object_shadow(dice, height, key), dice.chance(blocked)
            )
            near = dice.chance(0.5) * dice.uniform(0.4, 0.9)  # it hides some of the room too
            shading = shading * torch.lerp(torch.ones_like(passing), passing, near)
        shading = shading + key.colour * direct * passing
        shine = (
            shine
            + key.colour
            * lights.highlight(pores, key, roughness)
            * (4 * direct).clamp(max=1)
            * passing
        )
        keys.append(
            key._replace(colour=key.colour * mean_on(passing, direct * scene["face"] + 1e-6))
        )

    # Red light spreads farthest under the skin, and the face throws its colour into its shadows.
    spreading = dice.uniform(0.2, 1.3) * constant((0.6, 0.35, 0.25), dice.device) * skin
    shading = torch.lerp(shading, (blurred(shading, 0.13) + blurred(shading, 0.3)) / 2, spreading)
    hue = (scene["tone"] / brightness(scene["tone"])) ** dice.uniform(0.3, 1.2)
    shading = shading + dice.log_uniform(0.01, 0.12) * hue * blurred(shading * scene["matte"], 2.5)
    shading = shading * (dice.uniform(0, 0.2) * dice.noise(3, FINE)).exp()  # lamps are not far away
    gloss = scene["gloss"] * (0.35 * dice.noise(12, FINE)).exp() * (0.12 + 0.88 * skin)
    shading = shading - in_the_dark * dice.uniform(0.02, 0.06) * mean_on(shading, scene["face"])
    return shading.clamp(min=0), shine * gloss * scene["matte"], keys, room, fill


def _placed(scene: Batch, lit: Tensor, dice: Dice) -> Batch:
    """The pair before its own background, or cut out and put before another, beside somebody."""
    even, matte, new = scene["even"], scene["matte"], dice.chance(_NEW_WALLS)
    behind = props.wall(
        dice, mean_on(lit, scene["face"] + 1e-6), lit.roll(1, 0)
    ) * props.shadow_behind(dice, matte)
    other, other_matte = props.neighbour(dice, lit.roll(2, 0), (matte * scene["inside"]).roll(2, 0))
    other_matte = other_matte * dice.chance(_NEIGHBOURS)
    behind = torch.lerp(lit, torch.lerp(behind, other, other_matte), new)

    # MediaPipe's mask of such a picture: everybody, with a loose outline, and now and then lost.
    everybody = blurred(resized(torch.maximum(matte, other_matte), COARSE), 0.6)
    astray = dice.noise(6, COARSE, 2) + 0.6 * dice.noise(16, COARSE, 2)
    everybody = sampled(
        everybody, places(COARSE, dice.device) + dice.log_uniform(0.1, 1.2) * astray
    )
    loose = step((everybody - dice.uniform(0.2, 0.55)) / 0.3)
    loose = torch.lerp(
        loose, dice.chance(0.65), dice.chance(0.25) * step(2 * dice.noise(4, COARSE) - 0.5)
    )

    outline = blurred(matte, 0.5)
    sure = torch.maximum(new, step(((2 * outline - 1).abs() - 0.8) / 0.15))
    return {
        "lit": torch.lerp(behind, lit, matte),
        "even": torch.lerp(behind, even, matte),
        "likely": torch.lerp(resized(scene["likely"], COARSE), loose, new),
        "matte_known": sure * (1 - 0.9 * scene["far"] * matte) * (0.4 + 0.6 * new),
    }
