"""The first stage: a portrait's light, and the face without it.

The fitted head's cone gives a first guess, and the network corrects it. The network's answer is a
gain to soft frontal light, so the photograph's shading is the frontal one over that gain.
"""

from typing import NamedTuple

import cv2
import numpy as np

from ...core.directions import direction
from ...core.smoothing import ramp, three_channels
from ...core.warps import resize
from ...shading.lighting import LUMA, Lighting, as_lighting
from ...shading.poses import Placement
from ..finding.frames import Frame
from . import network, touches
from .cutting import cut_bytes, in_photo, person_mask
from .head_maps import COARSE, FINE, SIDE, SIZE, HeadMaps, frame_of, head_maps, upright
from .lamps import lighting_from
from .shading import Figure, broad_off_skin, shading_of
from .tones import BLACK, to_light

SOFT_FRONTAL = as_lighting(direction(0, 4), ambient=0.35, softness=0)
OUTLINE = (0.2, 0.8)  # the network's probabilities between which the wall gives way to the person
SKIN = (0.2, 0.6)  # the same for the relief, between which hair and clothes give way to skin
NECK = (0.25, 0.5)  # stops. In milder light the chin keeps its shadow, or half would leave a band
EDGE_FADE = 3.5  # centimetres over which a change fades out, where the person leaves the frame
JITTER = 0.1  # stops that the network may find in even light, most on dark skin: no unevenness
_DEEPEST = 0.01  # of the skin's light: what lies this far above black is lost in noise and flare
_SMALL = (SIZE, SIZE)


class Decomposition(NamedTuple):
    """A portrait taken apart. The images cover `frame`, in which the head is upright."""

    frame: Frame
    lighting: Lighting  # in the camera's frame
    albedo: np.ndarray  # (FINE, FINE, 3) linear RGB; times `shading`, it is the photograph
    shading: np.ndarray  # (FINE, FINE, 3) with every shadow and highlight
    frontal: np.ndarray  # (SIZE, SIZE, 3) the shading in soft frontal light
    matte: np.ndarray  # (FINE, FINE) the person's share of each pixel
    reach: np.ndarray  # (FINE, FINE) a weight: how much of a change of light is made there
    figure: Figure
    unevenness: float  # the spread of `shading` over `frontal` on the face's front, in stops
    black: float  # the share of the bare skin that is in a shadow with nothing to show


def decompose_head(photo: np.ndarray, shape: np.ndarray, placement: Placement) -> Decomposition:
    """Of the head with the vertices `shape`, which `placement` puts in a checked photograph."""
    frame = frame_of(placement)
    head = head_maps(shape, upright(placement.rotation, frame))
    picture, inside = cut_bytes(photo, frame, FINE, None), in_photo(photo.shape, frame, FINE)
    light = to_light(cv2.multiply(picture, three_channels(inside), dtype=cv2.CV_8U))
    maps, lamps = _ask_network(light, inside, person_mask(photo, frame, COARSE), head)

    matte = ramp(_probability(maps[3]), *OUTLINE) * (inside > 0)
    person, small_light, small_inside = (resize(one, _SMALL) for one in (matte, light, inside))
    alike = _probability(resize(maps[4], _SMALL))  # the person has the model's shape
    visible = (alike * person + 1e-3) * small_inside + 1e-9  # not behind hair or a hand
    skin = head.bare * visible

    unevenness = _unevenness(resize(maps[1], _SMALL), head, visible)
    sharp = np.maximum(head.face, ramp(alike, *SKIN) * float(np.interp(unevenness, NECK, [0, 1])))
    gain = touches.sparing_teeth(broad_off_skin(maps[:3], sharp, person), head)
    gain = touches.in_skin_colour(gain, small_light + BLACK, head, visible)
    gain = touches.grey_if_grey(gain, picture)
    small_gain = resize(gain, _SMALL)

    tone = np.tensordot(skin, (small_light + BLACK) * small_gain) / skin.sum()
    relief = alike * person * (1 - touches.TEETH * head.mouth)
    figure = Figure(head.surface, head.openness, relief, tone, frame.roll)
    frontal = shading_of(figure, SOFT_FRONTAL)
    shading = resize(frontal, light.shape) / gain
    lighting = lighting_from(lamps, small_gain, head.surface.normals, skin, frame.roll)
    return Decomposition(
        frame,
        lighting.scaled(1 / lighting.strength),  # so that it keeps another face's exposure
        light / shading,
        shading,
        frontal,
        matte,
        _reach(),
        figure,
        unevenness,
        _black_share(small_light, head.bare**2 * small_inside + 1e-9),
    )


def _ask_network(
    light: np.ndarray, inside: np.ndarray, person: np.ndarray, head: HeadMaps
) -> tuple[np.ndarray, np.ndarray]:
    def planes(image: np.ndarray, size: int) -> np.ndarray:
        return np.array([cv2.split(resize(image, (size, size)))])

    small, inside, person = (planes(image, COARSE) for image in (light, inside, person))
    alone = network.CoarseHead(*(one[None] for one in network.CoarseHead.of(head)))
    inputs = network.inputs(np, planes(light, FINE), small, inside, person, alone)
    maps, lamps = network.predict(*inputs)
    return maps[0], lamps


def _probability(logits: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(-logits.clip(-20, 20)))


def _unevenness(logarithms: np.ndarray, head: HeadMaps, visible: np.ndarray) -> float:
    front = head.face * visible * head.surface.normals[..., 2] ** 4  # a rim is dark in any light
    stops = logarithms / np.log(2)
    variance = np.average((stops - np.average(stops, weights=front)) ** 2, weights=front)
    return max(float(variance) - JITTER**2, 0) ** 0.5


def _black_share(light: np.ndarray, bare: np.ndarray) -> float:
    """Black is judged against the lit skin, so that dark skin does not count as a shadow."""
    level = light @ LUMA
    lit = np.average(level, weights=bare * level + 1e-20)
    return float(np.average(ramp(level / (BLACK + _DEEPEST * lit), 1.5, 0.5), weights=bare))


def _reach() -> np.ndarray:
    steps = np.arange(FINE, dtype=np.float32)
    edge = ramp(np.minimum(steps, steps[::-1]) * SIDE / FINE, 0, EDGE_FADE)
    return np.outer(edge, edge)
