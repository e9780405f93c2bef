"""Pairs of pictures in amounts of light: a sitter in any light, and in soft frontal light."""

import torch
from torch import Tensor

from faceillum.portraits.relighting.first_guess import LAMPS
from faceillum.portraits.relighting.head_maps import COARSE, FINE, SIZE
from faceillum.portraits.relighting.network import brightness, on_a_ball

from . import lights, props
from .camera import to_light
from .dice import (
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
from .records import Dressed, Flashes, Labels, Light, Scene, Shapes, Sitters

_AS_THEY_ARE = 0.1  # of the pictures are in soft frontal light already
_OBJECT_SHADOWS, _NEW_WALLS, _NEIGHBOURS = 0.5, 0.65, 0.25


Made = tuple[Scene, Light, Tensor]  # the last is `Pictures.known`


def rendered(sitters: Sitters, shapes: Shapes, rooms: Tensor, dice: Dice) -> Made:
    """Evenly lit photographs, times a shading that is made afresh."""
    scene = dressed(sitters, shapes, dice)
    even, matte, face = scene.even, scene.matte, scene.labels.face
    as_it_is = dice.chance(_AS_THEY_ARE)
    shading, shine, keys, room, fill = _light(scene, rooms, dice)

    # The light is white on the whole, and as bright as before on the lit side of the face.
    frontal_fill = dice.uniform(0.3, 0.8)
    frontal = (scene.normals * sitters.own_light).sum(1, True).clamp(min=0)
    frontal = frontal + frontal_fill * resized(scene.openness, FINE)
    ratio = (shading + 1e-4) / blurred(frontal, 0.15) * (1 + frontal_fill)
    white = _white(ratio, even, face)
    around = (blurred(ratio * matte, 2) + 0.02 * white) / (blurred(matte, 2) + 0.02)
    ratio = torch.lerp(around, ratio, matte)
    lit = torch.lerp((even * ratio + shine) / white, even, as_it_is)

    lamps = constant(tuple(LAMPS.ravel()), dice.device).reshape(1, -1, 3).expand(dice.count, -1, -1)
    keys = [key._replace(colour=key.colour / white) for key in keys]
    truth = lights.truth(keys, lamps, room / white.flatten(1)[:, None], (fill / white).flatten(1))
    is_lit = 1 - as_it_is.flatten()
    known = torch.stack([torch.ones_like(is_lit), is_lit, is_lit], 1)
    return _placed(lit, even, matte, scene.labels, dice), truth, known


def flashed(sitters: Sitters, flashes: Flashes, dice: Dice) -> Made:
    """Sums of one person's real photographs, each in a lamp's colour."""
    frames, lamps = flashes.frames.flatten(2).float() / 255, flashes.lights
    labels = Labels(*(sitters.labels / 255).split(1, 1))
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

    inside, relief = resized(labels.inside, FINE), resized(labels.relief, FINE)
    face = resized(labels.face * labels.inside, FINE)
    white = _white((lit + 0.01) / (even + 0.01), even.expand_as(lit), face)
    colour = dice.uniform(0, 1) * constant((0.45, -0.12, -0.4), dice.device) * relief
    skin = colour.exp() * dice.log_uniform(0.1, 0.6) / mean_on(even, face)
    lit, even, matte = lit / white * skin, even * skin, step((inside - 0.45) / 0.3)
    border, framed = mean_on(lit, face) * dice.uniform(0.2, 0.8), dice.chance(0.6)
    keys = [key._replace(colour=key.colour / white) for key in keys]
    truth = lights.truth(keys, lamps, room / white.flatten(1)[:, None], 0 * white.flatten(1))
    scene = Scene(
        lit + (1 - matte) * border,
        even + (1 - matte) * border,
        matte,
        torch.ones_like(matte),
        relief,
        face,
        torch.maximum(inside, framed),
        resized(labels.likely, COARSE),
    )
    return scene, truth, torch.ones_like(truth.direction)


def as_they_sat(sitters: Sitters, dice: Dice) -> Made:
    """Photographs of which only the light's direction is known, before other walls."""
    labels = Labels(*resized(sitters.labels / 255, FINE).split(1, 1))
    labels = labels._replace(face=labels.face * labels.inside)
    photo, direction = to_light(sitters.photo), sitters.own_light.flatten(1)
    no_ball = lights.ball(direction[:, None], 0 * direction[:, None], 0 * direction)
    truth = Light(no_ball, direction, torch.full_like(direction[:, 0], 0.3))
    known = 0 * direction + constant((0, 1, 0), dice.device).flatten()
    return _placed(photo, photo, sitters.matte / 255, labels, dice), truth, known


def _white(ratio: Tensor, even: Tensor, face: Tensor) -> Tensor:
    """The colour of a light's lit side, at the brightness that evening it out should keep."""
    before = brightness(even)
    after = brightness(ratio) * before
    lit_side, evenly = (mean_on(level, face * level + 1e-9) + 1e-6 for level in (after, before))
    colour = mean_on(ratio, face * (after / lit_side) ** 2 + 1e-6)
    return colour / brightness(colour) * lit_side / evenly


def _light(
    scene: Dressed, rooms: Tensor, dice: Dice
) -> tuple[Tensor, Tensor, list[Key], Tensor, Tensor]:
    """The matte shading and the highlights of up to two keys, a room and a fill; and those."""
    normals, height, skin = scene.normals, scene.height, scene.labels.skin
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

    rays = (lamps @ resized(normals, SIZE).flatten(2)).clamp(min=0) * scene.unshadowed.flatten(2)
    soft = (room.mT @ rays).unflatten(2, (SIZE, SIZE))
    shading = resized(torch.lerp(soft, blurred(soft, 0.25), 0.7) + fill * scene.openness, FINE)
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
            key._replace(colour=key.colour * mean_on(passing, direct * scene.labels.face + 1e-6))
        )

    # Red light spreads farthest under the skin, and the face throws its colour into its shadows.
    spreading = dice.uniform(0.2, 1.3) * constant((0.6, 0.35, 0.25), dice.device) * skin
    shading = torch.lerp(shading, (blurred(shading, 0.13) + blurred(shading, 0.3)) / 2, spreading)
    hue = (scene.tone / brightness(scene.tone)) ** dice.uniform(0.3, 1.2)
    shading = shading + dice.log_uniform(0.01, 0.12) * hue * blurred(shading * scene.matte, 2.5)
    shading = shading * (dice.uniform(0, 0.2) * dice.noise(3, FINE)).exp()  # lamps are not far away
    gloss = scene.gloss * (0.35 * dice.noise(12, FINE)).exp() * (0.12 + 0.88 * skin)
    shading = shading - in_the_dark * dice.uniform(0.02, 0.06) * mean_on(shading, scene.labels.face)
    return shading.clamp(min=0), shine * gloss * scene.matte, keys, room, fill


def _placed(lit: Tensor, even: Tensor, matte: Tensor, labels: Labels, dice: Dice) -> Scene:
    """The pair before its own background, or cut out and put before another, beside somebody."""
    new = dice.chance(_NEW_WALLS)
    behind = props.wall(dice, mean_on(lit, labels.face + 1e-6), lit.roll(1, 0))
    behind = behind * props.shadow_behind(dice, matte)
    other, other_matte = props.neighbour(dice, lit.roll(2, 0), (matte * labels.inside).roll(2, 0))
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
    return Scene(
        torch.lerp(behind, lit, matte),
        torch.lerp(behind, even, matte),
        matte,
        sure * (1 - 0.9 * labels.far * matte) * (0.4 + 0.6 * new),
        labels.relief,
        labels.face,
        labels.inside,
        torch.lerp(resized(labels.likely, COARSE), loose, new),
    )
