"""Random light for the training pictures, and what the network should say of it."""

import functools
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from faceillum.core.directions import sphere
from faceillum.portraits.relighting.head_maps import FINE, SIZE
from faceillum.portraits.relighting.network import FILL_ON_A_BALL, brightness, on_a_ball
from faceillum.shading.gloss import ggx

from .dice import Dice, constant, places, resized, sampled, step
from .records import Light

_EVEN = 0.44  # the length of even light's mean direction, as a matte ball weighs it
_MARCH = tuple(0.25 * 1.25**count for count in range(19))  # centimetres toward a lamp


class Key(NamedTuple):
    """A lamp for each picture, as (N, C, 1, 1)."""

    direction: Tensor
    colour: Tensor
    radius: Tensor  # radians


def random_key(dice: Dice, strength: Tensor) -> Key:
    """Mostly in front and above, from the sun's hardness to a softbox's."""
    widest = 1.2 + 0.9 * dice.chance(0.35)
    azimuth = widest * dice.uniform(-1, 1)
    level = dice.chance(0.3)
    elevation = torch.lerp(dice.uniform(-0.6, 1.3), 0.1 + dice.normal(0.25), level)
    nearer = 1 - 0.55 * dice.chance(0.2)  # mild light is the hardest to tell from none
    azimuth, elevation = nearer * azimuth, nearer * elevation
    across = elevation.cos()
    direction = torch.cat([across * azimuth.sin(), elevation.sin(), across * azimuth.cos()], 1)
    colour = dice.tint(0.1, 0.02) * (dice.chance(0.05) * dice.normal(0.5, 3)).exp()
    return Key(direction, strength * colour / brightness(colour), dice.log_uniform(0.01, 0.55))


def unshadowed(height: Tensor, key: Key) -> Tensor:
    """The share of a lamp that each place sees over the horizon of a height field, at `FINE`."""
    toward = functional.normalize(key.direction[:, :2], dim=1)
    horizon = torch.full_like(height, -9)
    for distance in _MARCH:
        ahead = sampled(height, places(SIZE, height.device) + distance * toward)
        horizon = torch.maximum(horizon, (ahead - height - 0.06) / distance)
    above = key.direction[:, 2:].asin() - resized(horizon.atan(), FINE)
    return step(above / (key.radius + 0.02))


def object_shadow(dice: Dice, height: Tensor, key: Key) -> Tensor:
    """The share of a lamp that passes leaves, slats or one large thing, at `FINE`."""
    slant = key.direction[:, :2] / key.direction[:, 2:].clamp(min=0.45)
    at = places(FINE, dice.device) - resized(height.clamp(min=-12), FINE) * slant
    turn = dice.uniform(0, 6.3)
    along = at[:, :1] * turn.cos() + at[:, 1:] * turn.sin() + dice.normal(3)
    wavy = (
        dice.noise(5, FINE) * dice.uniform(0, 2) + dice.noise(16, FINE) * dice.uniform(0, 0.6) ** 2
    )
    wavy = wavy * dice.chance(0.7)
    period = dice.log_uniform(0.4, 3)
    slats = period * (torch.sin((along + wavy) / period) + dice.uniform(-0.6, 0.7))
    coarse, fine = dice.noise(12, FINE), dice.noise(32, FINE)
    leaves = sampled(2 * coarse + dice.uniform(0, 1.5) * fine, at * dice.uniform(0.5, 1.2))
    kind = dice.uniform(0, 1)
    clear = torch.where(kind < 0.4, leaves + dice.normal(0.8), along + wavy)  # about centimetres
    clear = torch.where(kind > 0.8, slats, clear)
    bar = (along + wavy).abs() - dice.uniform(0.5, 3.5)
    clear = torch.where((kind - 0.47).abs() < 0.07, bar, clear)
    edge = dice.log_uniform(0.06, 1.4) * (0.4 * dice.noise(4, FINE)).exp()
    return 1 - dice.uniform(0.7, 1.3).clamp(max=1) * step(-clear / edge)


def highlight(normals: Tensor, key: Key, roughness: Tensor) -> Tensor:
    """GGX facets with Schlick's Fresnel term: about 1 in the middle of a small lamp's."""
    halfway = functional.normalize(key.direction + constant((0, 0, 1.001), normals.device), dim=1)
    spread = roughness**2 + (key.radius / 3) ** 2
    cosine = (normals * halfway).sum(1, True).clamp(min=0)
    facets = ggx(cosine, spread.sqrt()) * roughness**2 / spread  # a wide lamp spreads its highlight
    return facets * (1 + 25 * (1 - halfway[:, 2:]) ** 5) / normals[:, 2:].clamp(min=0.3)


def ball(directions: Tensor, colours: Tensor, fill: Tensor) -> Tensor:
    """A matte ball's colours (N, M, 3) under lamps (N, K, 3) and a fill (N, 3)."""
    return (_ball_normals(fill.device) @ directions.mT).clamp(min=0) @ colours + fill[:, None]


@functools.cache
def _ball_normals(device: torch.device) -> Tensor:
    """In reverse order, they are their own mirror images."""
    half = torch.tensor(sphere(96)[:44], dtype=torch.float32, device=device)
    half = half[half[:, 0] > 0]
    return torch.cat([half, half.flip(0) * constant((-1, 1, 1), device).flatten()])


def truth(keys: list[Key], lamps: Tensor, room: Tensor, fill: Tensor) -> Light:
    """The ball, the main direction and its share, for keys in a room of `lamps` (N, K, 3).

    A room counts as one more key, by as much as its light has a direction.
    """
    directions = torch.stack([key.direction.flatten(1) for key in keys], 1)
    colours = torch.stack([key.colour.flatten(1) for key in keys], 1)
    of_keys, of_lamps = on_a_ball(directions, colours), on_a_ball(lamps, room) + 1e-9
    of_room = of_lamps.sum(1)
    mean = (of_lamps * lamps).sum(1) / of_room
    own = ((mean.norm(dim=1, keepdim=True) - _EVEN) / (1 - _EVEN)).clamp(min=0)
    mean = functional.normalize(mean, dim=1)
    main = (of_keys**2 * directions).sum(1) + (0.4 * of_room * own.clamp(min=0.3)) ** 2 * mean
    resultant = (of_keys * directions).sum(1) + of_room * own * mean
    total = of_keys.sum(1) + of_room + FILL_ON_A_BALL * brightness(fill)
    return Light(
        ball(torch.cat([directions, lamps], 1), torch.cat([colours, room], 1), fill),
        functional.normalize(main, dim=1, eps=1e-30),
        resultant.norm(dim=1) / total[:, 0],
    )
