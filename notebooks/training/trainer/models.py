"""What is worked out once for each sitter: labels, and the shapes that light will fall on.

Those shapes are not the fitted head, so that its shadows miss theirs as they do in life. Hair and
clothes are the person's mask, inflated.
"""

from pathlib import Path

import cv2
import numpy as np

from faceillum.aligned.training.studio import random_room
from faceillum.core.arrays import to_gray
from faceillum.core.filters import blur
from faceillum.core.smoothing import depth_in, guided, ramp
from faceillum.core.warps import resize
from faceillum.data.probes import read_probe
from faceillum.portraits.relighting.first_guess import LAMPS
from faceillum.portraits.relighting.head_maps import (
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

from .sitters import Sitter

SHAPES = 3  # for each sitter
_IDENTITY_ERROR, _POSE_ERROR = 0.55, 2  # standard deviations, and degrees
_WALL = -30.0  # centimetres: the height of the background
_FLASHES = 64

Arrays = dict[str, np.ndarray]


def model_of(sitter: Sitter, seed: int, shaped: bool) -> Arrays:
    """Planes (C, H, W) by name, in the smallest type that holds them."""
    random = np.random.default_rng(seed)
    fitted = head_maps(head_model().vertices(sitter.weights), sitter.rotation)
    inside, likely = sitter.inside / np.float32(255), sitter.person / np.float32(255)
    matte = _matte(sitter.photo, likely, fitted)
    person = resize(matte, (SIZE, SIZE))
    skin = _skin(resize(to_light(sitter.photo), (SIZE, SIZE)), fitted, inside) * person
    labels = [inside, likely, skin, _relief(fitted, skin), fitted.face, fitted.features]
    far = ramp(depth_in(~fitted.covered) / CM, 4, 6)  # where a mask may hold somebody else
    model = {
        "photo": np.moveaxis(sitter.photo, -1, 0),
        "matte": _bytes(matte[None]),
        "labels": _bytes(np.array([*labels, far])),
        "own_light": np.float32(sitter.own_light).reshape(3, 1, 1),
        "nose": np.float32(sitter.rotation[:2] @ [0, -0.5, 7.5]).reshape(2, 1, 1),
    }
    for name, values in CoarseHead.of(fitted)._asdict().items():
        model[name] = values.astype(np.float16) if values.dtype.kind == "f" else values
    if sitter.flashes is not None and sitter.lights is not None:
        some = np.arange(_FLASHES) % len(sitter.lights)
        model |= {"flashes": sitter.flashes[some], "lights": sitter.lights[some].astype(np.float32)}
    elif shaped:
        shapes, unshadowed = zip(
            *(_true_shape(sitter, person, skin, random) for _ in range(SHAPES))
        )
        model |= {"shape": np.array(shapes, np.float16), "unshadowed": np.array(unshadowed)}
    return model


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
    return ramp(np.minimum(guided(likely, to_gray(photo), 5, 3e-4), 2 * likely), 0.52, 0.72)


def _skin(light: np.ndarray, head: HeadMaps, inside: np.ndarray) -> np.ndarray:
    """What has the colour of the cheeks. In even light, that is a fair test of skin."""
    tone = np.average(light, (0, 1), head.bare**3 * inside + 1e-9)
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
