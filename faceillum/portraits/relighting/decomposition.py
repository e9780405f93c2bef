"""The first stage: a portrait's light, and the face without it.

The fitted head's cone gives a first guess, and the network corrects it. The network's answer is a
gain to soft frontal light, so the photograph's shading is the frontal one over that gain.
"""

from typing import NamedTuple

import cv2
import numpy as np

from ...core.directions import direction
from ...core.filters import blur
from ...core.smoothing import ramp, three_channels
from ...core.warps import resize
from ...shading.lighting import LUMA, Lighting, as_lighting
from ...shading.poses import Placement, Pose
from ..finding.frames import Frame
from . import network
from .cutting import cut_bytes, in_photo, person_mask
from .head_maps import CM, COARSE, FINE, SIDE, SIZE, HeadMaps, frame_of, head_maps, upright
from .shading import Figure, shading_of
from .tones import BLACK, to_light
from .touches import matte_of, probability, tinted, toward_lit_skin

SOFT_FRONTAL = as_lighting(direction(0, 4), ambient=0.35, softness=0)
TEETH = 0.7  # spared of any dimming: the model has none, and their white is no highlight
EMPTY = (BLACK, 0)  # light over which a place comes to show nothing, so a lift would give only fog
EDGE_FADE = 3.5  # centimetres over which a change fades out, where the person leaves the frame
JITTER = 0.1  # stops that the network may find in even light, most on dark skin: no unevenness
_GREY = 2  # levels between the channels, within which a picture has no colour and must gain none
_SOFTNESS = 10  # degrees: of the estimated lamps, whose size is not estimated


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


def decompose_head(photo: np.ndarray, shape: np.ndarray, placement: Placement) -> Decomposition:
    """Of the head with the vertices `shape`, which `placement` puts in a checked photograph."""
    frame = frame_of(placement)
    head = head_maps(shape, upright(placement.rotation, frame))
    picture, covered = cut_bytes(photo, frame, FINE, None), in_photo(photo.shape, frame, FINE)
    light = to_light(cv2.multiply(picture, three_channels(covered), dtype=cv2.CV_8U))
    inside = resize(covered, small := (SIZE, SIZE))
    maps, lamps = _ask_network(light, inside, person_mask(photo, frame, COARSE), head)

    matte = matte_of(maps[3], picture, covered)
    relief = probability(resize(maps[4], small)) * resize(matte, small)
    seen = (relief + 1e-3) * inside + 1e-9
    gain = np.exp(np.clip(cv2.merge(list(maps[:3])), -4, 4))
    if np.ptp(picture[::8, ::8], axis=2).max() <= _GREY:
        gain = three_channels(gain @ LUMA)
    lift, evened = np.log(resize(gain, small) @ LUMA), resize((light + BLACK) * gain, small)
    tone = np.tensordot(head.bare * seen, evened) / np.vdot(head.bare, seen)
    empty = blur(ramp(resize(light, small) @ LUMA, *EMPTY) * (inside > 0.99), 0.6 * CM)
    spared = TEETH * head.mouth * np.minimum(lift, 0) + empty * np.maximum(lift, 0)
    spared = three_channels(np.exp(-spared))
    gain *= resize(spared * toward_lit_skin(evened, lift, head, seen), gain.shape)
    relief *= 1 - TEETH * head.mouth
    figure = Figure(head.surface, head.openness, relief, tone, frame.roll)

    frontal = shading_of(figure, SOFT_FRONTAL)
    shading = resize(frontal, light.shape) / gain
    front = head.face * seen * head.surface.normals[..., 2] ** 4  # a rim is dark in any light
    variance = np.cov(lift.ravel() / np.log(2), aweights=front.ravel(), ddof=0)
    stops = max(float(variance) - JITTER**2, 0) ** 0.5
    directions, colours, fill = (one[0] for one in network.read_lamps(np, lamps))
    strengths = np.vstack([colours, fill]) @ LUMA
    colours = tinted(directions, strengths, resize(gain, small), head, seen)
    directions = directions @ Pose(roll=frame.roll).rotation.T
    lighting = Lighting(directions, colours[:-1], colours[-1], _SOFTNESS)
    return Decomposition(
        frame,
        lighting,
        light / shading,
        shading,
        frontal,
        matte,
        _reach(),
        figure,
        stops,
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


def _reach() -> np.ndarray:
    steps = np.arange(FINE, dtype=np.float32)
    edge = ramp(np.minimum(steps, steps[::-1]) * SIDE / FINE, 0, EDGE_FADE)
    return np.outer(edge, edge)
