"""Made-up people under made-up light, with the truth: what the light estimator practises on.

A `Sitting` holds one head's shading under a few dozen lamps. Light adds, so any mix of a key lamp
and a room is a weighted sum of those.
"""

import functools
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation

from ...core.arrays import to_gray
from ...core.colour import to_linear
from ...core.directions import FRONTAL, from_polar, sphere, unit
from ...core.filters import blur
from ...shading.gloss import ggx
from ...shading.heads import IDENTITIES, SKINS, View, head_model, skin
from ...shading.rendering import render
from ...shading.surfaces import Surface
from ..augmentation import log_uniform, smooth_noise

_VARIETY = 1.1  # of the shapes, in the model's standard deviations
_ROOM_LAMPS = 40
_FARTHEST = -0.6  # the least z of a lamp: from farther behind, almost nothing reaches the face
_EVEN = 4 / 9  # the length of the mean direction of even light, as a matte ball weighs it
_CEILINGS = 0.35  # of the rooms are lit by several fittings overhead
_FAINTEST_ROOM = 0.3  # an even room rivals a lamp that has this much of its brightness


class Example(NamedTuple):
    image: np.ndarray
    light: np.ndarray
    directionality: float


def random_person(random: np.random.Generator) -> np.ndarray:
    """Weights for the head model: an identity, and a mostly mild expression."""
    expression = 0.6 * random.random(len(head_model().modes) - IDENTITIES) ** 8
    return np.r_[_VARIETY * random.standard_normal(IDENTITIES), expression]


@functools.cache
def _grey_skin(number: int) -> np.ndarray:
    return to_gray(to_linear(skin(number)))


def random_albedo(view: View, random: np.random.Generator) -> np.ndarray:
    """A blend of two skins, with a median near one, and its own contrast, blotches and grain."""
    skins = [view.colours(_grey_skin(number)) for number in random.integers(SKINS, size=2)]
    first, second = (one / (np.median(one[::3, ::3]) + 1e-9) for one in skins)
    blend = first + random.random() ** 2 * (second - first)
    blotches = 0.08 * smooth_noise(blend.shape, 8, random)
    grain = random.uniform(0, 0.06) * random.standard_normal(blend.shape, np.float32)
    return np.clip(blend, 0, 2.5) ** random.uniform(0.6, 1.4) * np.exp(blotches + grain)


def random_lamps(keys: int, random: np.random.Generator) -> np.ndarray:
    """Key lamps, more often in front and never from far below; then a room's, evenly spread."""
    nearest = np.where(np.arange(keys) % 2, 0.3, _FARTHEST)
    off_axis = np.degrees(np.arccos(random.uniform(nearest, 1)))
    lamps = from_polar(off_axis, random.uniform(0, 360, keys))
    lamps[lamps[:, 1] < -0.75, 1] *= -1
    room = Rotation.from_quat(random.standard_normal(4)).apply(sphere(_ROOM_LAMPS))
    return np.vstack([lamps, room[room[:, 2] > _FARTHEST]])


def random_room(lamps: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """Strengths of evenly spread lamps: a ceiling's fittings, or from even light to a window."""
    if random.random() < _CEILINGS:
        overhead = lamps[:, 1] > random.uniform(0.4, 0.8)
        walls = log_uniform(0.03, 0.4, random) * (1 + 0.5 * lamps[:, 1])
        return walls + overhead * random.lognormal(0, 0.7, len(lamps))
    brightest = unit(random.normal([0, 0.8, 0.3], 0.7))
    slope = 5 * random.random() ** 2
    return np.exp(slope * (lamps @ brightest - 1) + random.normal(0, 0.4, len(lamps)))


def ball_brightness(lamps: np.ndarray) -> np.ndarray:
    """How bright a matte ball looks under each lamp: 1 from the camera, 0 from behind."""
    angle = np.arccos(np.clip(lamps[..., 2], -1, 1))
    return (np.sin(angle) + (np.pi - angle) * np.cos(angle)) / np.pi


def main_light_of(
    key: np.ndarray, share: float, lamps: np.ndarray, strengths: np.ndarray
) -> tuple[np.ndarray, float]:
    """The true direction and directionality of a key lamp, with this share, in a room.

    A room's direction is the mean of its lamps', each weighted by how much it brightens a matte
    ball. That is where most of the light that the camera sees comes from, however a head is
    turned. The key's direction takes over as it outshines what is directional in the room.
    """
    mean = np.average(lamps, axis=0, weights=strengths * ball_brightness(lamps))
    rooms_own = max((float(np.linalg.norm(mean)) - _EVEN) / (1 - _EVEN), 0)
    rival = (1 - share) * max(rooms_own, _FAINTEST_ROOM)
    light = unit(share**4 * key + rival**4 * unit(mean))
    return light, max(share, (1 - share) * rooms_own)


class Sitting:
    """One person before the camera. The first `keys` of the lamps are key lamps."""

    def __init__(self, view: View, keys: int, random: np.random.Generator) -> None:
        self.keys, self.random = keys, random
        self.albedo, self.lamps = random_albedo(view, random), random_lamps(keys, random)
        self.shading = render(Surface(view.raster.mask, view.normals, view.height), self.lamps)
        self.shine = _shine(view.normals, self.shading, self.lamps, random)
        self.scattered, self.bounced = random.uniform(0.1, 0.7), random.uniform(0.01, 0.1)

    def photograph(self, key: int, share: float) -> Example:
        """The linear image under a key lamp with about this share of the light, in a new room."""
        lamp, room = self.lamps[key], self.lamps[self.keys :]
        softness = 0.3 + 3 * self.random.random() ** 4  # pixels: most lamps are small
        image = self._skin(blur(self.shading[key], softness), blur(self.shine[key], softness))
        if share >= 1:
            return Example(image, lamp, 1.0)
        if lamp[2] < 0 and self.random.random() < 0.5:
            share = 0  # in a lit room, a lamp behind the head is seldom the main light
        image *= share / float(ball_brightness(lamp))
        strengths = random_room(room, self.random)
        strengths *= (1 - share) / (strengths @ ball_brightness(room))
        shading, shine = (
            blur(np.tensordot(strengths.astype(np.float32), layers[self.keys :], 1), 1)
            for layers in (self.shading, self.shine)
        )
        both = image + self._skin(shading, shine)
        on_face = float(image.mean() / both.mean())
        return Example(both, *main_light_of(lamp, on_face, room, strengths))

    def _skin(self, shading: np.ndarray, shine: np.ndarray) -> np.ndarray:
        """Light spreads a little under the skin, and farther by bouncing."""
        spread = shading + self.scattered * (blur(shading, 1.2) - shading)
        return self.albedo * (spread + self.bounced * blur(shading, 9)) + shine


def _shine(
    normals: np.ndarray, shading: np.ndarray, lamps: np.ndarray, random: np.random.Generator
) -> np.ndarray:
    """Highlights (K, H, W): GGX facets with Schlick's Fresnel term, on skin with pores.

    The gloss is relative to an albedo of one, so its upper range stands for dark skin.
    """
    shape = normals.shape[:2]
    rough = normals + random.uniform(0, 0.07) * random.standard_normal(normals.shape, np.float32)
    rough /= np.linalg.norm(rough, axis=-1, keepdims=True)
    halfway = unit(lamps + FRONTAL).astype(np.float32)
    roughness = random.uniform(0.22, 0.55)
    cosines = (halfway @ rough.reshape(-1, 3).T).reshape(-1, *shape)
    facets = ggx(cosines, roughness) / roughness**2
    fresnel = 1 + 25 * (1 - halfway[:, 2, None, None]) ** 5
    gloss = log_uniform(0.012, 0.2, random) * np.exp(0.3 * smooth_noise(shape, 6, random))
    seen = gloss / np.maximum(normals[..., 2], 0.3)
    return facets * fresnel * seen * np.minimum(5 * shading, 1)
