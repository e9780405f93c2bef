"""What is worked out once for each sitter: labels, and the shapes that light will fall on.

Those shapes are not the fitted head, so that its shadows miss theirs as they do in life. Hair and
clothes are the person's mask, inflated.
"""

from pathlib import Path

import cv2
import numpy as np
import torch
from torch import Tensor

from faceillum.aligned.training.studio import random_room
from faceillum.core.arrays import to_gray
from faceillum.core.filters import blur
from faceillum.core.smoothing import depth_in, ramp
from faceillum.core.warps import resize
from faceillum.data.probes import read_probe
from faceillum.portraits.finding.fitting import landmark_model
from faceillum.portraits.relighting.first_guess import LAMPS
from faceillum.portraits.relighting.head_maps import (
    CENTRE,
    CM,
    DOWN,
    FINE,
    SIZE,
    HeadMaps,
    head_maps,
    outer_height,
)
from faceillum.portraits.relighting.network import CoarseHead
from faceillum.portraits.relighting.tones import BLACK, to_light
from faceillum.shading.heads import IDENTITIES, head_model
from faceillum.shading.lighting import LUMA, Lighting
from faceillum.shading.poses import Pose
from faceillum.shading.rendering import render
from faceillum.shading.surfaces import Surface

from .identity import POINTS, crop_around
from .records import Flashes, Shapes, Sitters
from .sitters import Sitter

SHAPES = 3  # for each sitter
_IDENTITY_ERROR, _POSE_ERROR = 0.55, 2  # standard deviations, and degrees
_WALL = -30.0  # centimetres: the height of the background
_FLASHES = 64
_SHARP = ("London", "Canada")  # their light is best known, and their skin sharpest
_DARK = (0.1, 0.25)  # the light from skin that is dark, and from skin that is not
_NOSE = np.array([0, -3, 2.5])  # its bridge, on the head


def model_of(
    sitter: Sitter, seed: int, shaped: bool, device: torch.device
) -> tuple[Sitters, CoarseHead, Shapes | Flashes | None, float]:
    """Batches of one, each in the smallest type that holds it; and how often to draw the sitter."""

    def batch(*arrays: np.ndarray) -> list[Tensor]:
        return [torch.tensor(one[None], device=device) for one in arrays]

    fitted = head_maps(head_model().vertices(sitter.weights), sitter.rotation)
    inside, likely = sitter.inside / np.float32(255), sitter.person / np.float32(255)
    matte, light = (
        _matte(sitter.photo, likely, fitted),
        resize(to_light(sitter.photo), inside.shape),
    )
    person = resize(matte, (SIZE, SIZE))
    tone = np.average(light, (0, 1), fitted.bare**3 * inside + 1e-9)
    skin = _skin(light, tone, fitted) * person
    far = ramp(depth_in(~fitted.covered) / CM, 4, 6)
    regions = fitted.face, fitted.bare, fitted.features
    labels = np.array([inside, likely, skin, _relief(fitted, skin), *regions, far])

    landmarks = landmark_model().points(sitter.weights)
    points = np.array([*(landmarks[some].mean(0) for some in POINTS), _NOSE])
    points = (points - CENTRE) @ sitter.rotation[:2].T
    vectors = sitter.own_light, points[3:5].mean(0), points[5], crop_around(points[:5])
    images = np.moveaxis(sitter.photo, -1, 0), _bytes(matte[None]), _bytes(labels)
    own = Sitters(*batch(*images, *(np.float32(one).reshape(-1, 1, 1) for one in vectors)))
    head = [one.half() if one.is_floating_point() else one for one in batch(*CoarseHead.of(fitted))]

    lit_by: Shapes | Flashes | None = None
    chance = 1.0
    if sitter.flashes is not None and sitter.lights is not None:
        some = np.arange(_FLASHES) % len(sitter.lights)
        lit_by = Flashes(*batch(sitter.flashes[some], sitter.lights[some].astype(np.float32)))
    elif shaped:
        random = np.random.default_rng(seed)
        maps, unshadowed = zip(*(_true_shape(sitter, person, skin, random) for _ in range(SHAPES)))
        lit_by = Shapes(*batch(np.array(maps, np.float16), np.array(unshadowed)))
        chance = (1 + (sitter.source in _SHARP)) * float(np.interp(tone @ LUMA, _DARK, [3, 1]))
    return own, CoarseHead(*head), lit_by, chance


def rooms(probes: Path, count: int = 3000, seed: int = 0) -> np.ndarray:
    """The colours (count, K, 3) of the cone's lamps: half from a folder's probes, half made up."""
    random = np.random.default_rng(seed)
    real = [Lighting.from_probe(read_probe(file)) for file in sorted(probes.glob("*.exr"))]
    found = []
    for number in range(count // 2):
        room = real[number % len(real)]
        turn = Pose(0, *random.normal(0, [12, 6])).rotation @ Pose(random.uniform(0, 360)).rotation
        nearness = np.exp(25 * (room.directions @ turn.T @ LAMPS.T - 1))
        found.append(nearness.T @ room.colours + 1e-3)
        found.append(random_room(LAMPS, random)[:, None] * np.ones(3))
    return np.array(found, np.float32)


def _bytes(weights: np.ndarray) -> np.ndarray:
    return np.rint(255 * weights.clip(0, 1)).astype(np.uint8)


def _matte(photo: np.ndarray, likely: np.ndarray, head: HeadMaps) -> np.ndarray:
    """MediaPipe's mask, moved onto the photograph's edges and kept rather inside them."""
    likely = np.maximum(likely, ramp(depth_in(head.face > 0.3) / CM, 0.2, 1))
    likely = resize(likely, (FINE, FINE))
    return ramp(np.minimum(_guided(likely, to_gray(photo), 5, 3e-4), 2 * likely), 0.52, 0.72)


def _guided(plane: np.ndarray, guide: np.ndarray, radius: int, noise: float) -> np.ndarray:
    """He's guided filter: the plane as a locally linear function of a grey guide, with its edges.

    Where the guide's variance is under `noise`, the plane is only smoothed.
    """

    def mean(values: np.ndarray) -> np.ndarray:
        return cv2.blur(values, (2 * radius + 1,) * 2)

    level, usual = mean(guide), mean(plane)
    slope = (mean(guide * plane) - level * usual) / (mean(guide * guide) - level**2 + noise)
    return mean(slope) * guide + mean(usual - slope * level)


def _skin(light: np.ndarray, tone: np.ndarray, head: HeadMaps) -> np.ndarray:
    """What has the colour of the cheeks. In even light, that is a fair test of skin."""
    ratio = np.log((light + BLACK) / (tone * head.usual[..., None] + BLACK)).astype(np.float32)
    (red, green, blue), level = np.moveaxis(ratio, -1, 0), ratio @ LUMA
    like = ramp(level, -1.7, -0.9) * ramp(abs(red - green) + abs(blue - level), 0.7, 0.35)
    return ramp(blur(like, 0.3 * CM), 0.35, 0.85)


def _relief(head: HeadMaps, skin: np.ndarray) -> np.ndarray:
    """Where the person has the model's shape. A beard has it too, and a fringe has not."""
    lower = ramp(DOWN, 12, 16)
    on_model = ramp(depth_in(head.covered), 0, CM / 2) * ramp(DOWN, 33, 28)  # not shoulders
    return blur(on_model * np.maximum(skin, 0.9 * lower * head.face**2), 0.25 * CM)


def _true_shape(
    sitter: Sitter, person: np.ndarray, skin: np.ndarray, random: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Normals, height in centimetres and openness; and where each of the cone's lamps reaches."""
    weights = sitter.weights.copy()
    weights[:IDENTITIES] += _IDENTITY_ERROR * random.standard_normal(IDENTITIES)
    rotation = Pose(*random.normal(0, _POSE_ERROR, 3)).rotation @ sitter.rotation
    head = head_maps(head_model().vertices(weights), rotation)

    outer = outer_height(head.surface, person, random.uniform(0.3, 2), random.uniform(5, 9))
    model = np.maximum(head.surface.height / CM, outer - 4)
    own = blur(ramp(_relief(head, skin), 0.2, 0.8), 0.35 * CM) * ramp(depth_in(head.covered), 0, 2)
    height = (outer + own * (model - outer)).astype(np.float32)

    normals = Surface.from_height(CM * outer).normals
    normals += own[..., None] * (head.surface.normals - normals)
    normals /= np.linalg.norm(normals, axis=-1, keepdims=True)
    height = np.where(person > 0.3, height, np.float32(_WALL))
    flat = Surface(np.ones_like(height), normals, CM * blur(height, 0.1 * CM))
    unshadowed = (render(flat, LAMPS) + 1e-3) / (render(flat, LAMPS, cast_shadows=False) + 1e-3)
    return np.array([*cv2.split(normals), height, head.openness]), _bytes(unshadowed)
