"""A fitted head and its part of the photograph, at the small size at which light is worked out."""

import functools
import math
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial import KDTree

from ..core.arrays import to_float
from ..core.colour import to_linear
from ..core.filters import blur
from ..core.warps import apply, part_to_warp, resize, sample
from ..shading.heads import SKINS, Part, head_model, see, skin, skin_places
from ..shading.lighting import LUMA
from ..shading.poses import Placement
from ..shading.surfaces import Surface
from .frames import Frame
from .masks import person_matte
from .tones import to_light

SIZE, SIDE = 192, 36  # the stage's pixels, and its centimetres: a head with its hair and neck
CM = SIZE / SIDE
_HEAD_CENTRE = np.array([0.0, -2.5, -5.0])
_COARSE = (SIZE // 4, SIZE // 4)
_HAIR_REACH = (5, 10)  # centimetres from the model, over which a change fades out
_EDGE_FADE = 3.5  # centimetres, likewise at the stage's edge


class Stage(NamedTuple):
    """Images of `SIZE` x `SIZE`. All but the first two are weights from 0 to 1, unless noted."""

    image: np.ndarray  # linear RGB
    surface: Surface  # the model, with an albedo of 1
    head: np.ndarray  # where the model lies on the person
    matte: np.ndarray  # what may change: the person, near the head
    face: np.ndarray
    bare: np.ndarray  # where nearly everyone has plain skin
    eyes: np.ndarray
    mouth: np.ndarray  # teeth and lips
    usual: np.ndarray  # people's mean brightness of albedo here, relative to their bare skin
    mirror: np.ndarray  # (x, y) of the same place on the head's other half
    mirror_seen: np.ndarray


def window_around(placement: Placement) -> Frame:
    x, y, _ = placement.to_pixels(_HEAD_CENTRE)
    return Frame(x, y, SIDE * placement.scale)


def cut_out(photo: np.ndarray, matrix: np.ndarray, size: int) -> np.ndarray:
    """The float32 square that a similarity makes of a photograph, whose edges are repeated."""
    part, matrix = part_to_warp(photo, matrix, (size, size))
    return cv2.warpAffine(to_float(part), matrix, (size, size), borderMode=cv2.BORDER_REPLICATE)


def territory(window: Frame, others: list[Frame]) -> np.ndarray:
    """One head's share of its stage, where others are changed too: the nearer head has it."""
    offsets = (np.arange(SIZE, dtype=np.float32) + 0.5) / SIZE - 0.5
    x, y = window.x + offsets * window.side, window.y + offsets[:, None] * window.side
    share = np.ones((SIZE, SIZE), np.float32)
    for other in others:
        if math.dist(window[:2], other[:2]) < window.side + other.side:
            own, rival = (np.hypot(x - w.x, y - w.y) * SIDE / w.side for w in (window, other))
            share *= ramp(rival - own, -3, 3)
    return share


def ramp(values: np.ndarray, start: float, end: float) -> np.ndarray:
    """0 at `start` and 1 at `end`, with a smooth step between."""
    share = np.clip((values - start) / (end - start), 0, 1)
    return share * share * (3 - 2 * share)


def spread(image: np.ndarray, known: np.ndarray, centimetres: float) -> np.ndarray:
    """The local mean of an image (H, W, C) where it is known, continued smoothly everywhere."""
    weighted = resize(cv2.merge([*(plane * known for plane in cv2.split(image)), known]), _COARSE)
    sigma = centimetres * CM / 4
    far = blur(weighted, 12) + 1e-3 * weighted.mean((0, 1))
    sums = blur(weighted, sigma) + 0.01 * blur(weighted, 3 * sigma) + 1e-3 * far
    return resize(sums[..., :-1] / (sums[..., -1:] + 1e-20), image.shape).reshape(image.shape)


@functools.cache
def _regions() -> tuple[np.ndarray, np.ndarray]:
    """For each vertex: its weights in the stage's face, bare, eyes, mouth and usual; its twin."""
    model = head_model()
    x, y, z = model.mean.T
    places = skin_places(model.mean)[None]
    albedos = np.array([to_linear(sample(skin(n), places))[0] @ LUMA for n in range(SKINS)])

    eyes = ramp(np.hypot((abs(x) - 3.15) / 1.6, y / 0.8), 1.3, 0.8) * (z > -4)
    lips_height = y[model.parts == Part.MOUTH].mean()
    mouth = ramp(np.hypot(x / 2.7, (y - lips_height) / 1.1), 1.3, 0.8) * (z > -4)
    brows = ramp(np.hypot((abs(x) - 3.3) / 3, (y - 1.3) / 1.5), 1.2, 0.9)
    nostrils = ramp(np.hypot(x / 2, (y + 4.6) / 0.7), 1.3, 0.8)
    face = ramp(z, -7.5, -4.5) * ramp(y, 7.5, 4.5) * ramp(y - 0.35 * abs(x), -12.5, -11)
    beard = 0.75 * ramp(y, -4, -6)
    bare = face * (1 - np.max([eyes, mouth, brows, nostrils, beard], axis=0))

    usual = (albedos / np.median(albedos[:, bare > 0.9], axis=1, keepdims=True)).mean(0)
    twin = KDTree(model.mean).query(model.mean * [-1, 1, 1])[1]
    usual = 1 + face * ((usual + usual[twin]) / 2 - 1)
    return np.column_stack([face, bare, eyes, mouth, usual]), twin


def set_stage(photo: np.ndarray, shape: np.ndarray, placement: Placement) -> Stage:
    """The stage for a head's vertices `shape`, which `placement` puts in the photograph."""
    window, size = window_around(placement), (SIZE, SIZE)
    matrix = window.matrix(SIZE)
    image = np.minimum(cut_out(photo, matrix, SIZE), 1)
    image = image if image.ndim == 3 else cv2.cvtColor(image, cv2.COLOR_GRAY2RGB)
    x, y = apply(cv2.invertAffineTransform(matrix), np.arange(SIZE)[:, None] * [1, 1]).T
    in_photo = np.outer((y >= 0) & (y < len(photo)), (x >= 0) & (x < photo.shape[1]))

    placed = Placement(placement.rotation, CM, np.r_[apply(matrix, placement.origin[:2]), 0])
    view, (regions, twin) = see(shape, placed, size), _regions()
    maps = view.raster.interpolate(np.c_[regions, placed.to_pixels(shape)[twin]])
    face, bare, eyes, mouth, usual, twin_x, twin_y, twin_height = cv2.split(maps)
    covered, mirror = view.raster.mask.astype(np.float32), cv2.merge([twin_x, twin_y])

    person = person_matte(photo, window, image, face, covered)
    inner = ramp(cv2.distanceTransform(np.uint8(covered * person > 0.5), cv2.DIST_L2, 3), 0, CM / 2)
    head = inner * in_photo
    hidden = sample(np.maximum(view.raster.height, -1e3), mirror) - twin_height
    facing = head * ramp(view.normals[..., 2], 0.15, 0.45)
    mirror_seen = ramp(hidden, 0.8 * CM, 0.3 * CM) * sample(facing, mirror) * covered

    away = cv2.distanceTransform(np.uint8(covered == 0), cv2.DIST_L2, 3) / CM
    edge = ramp(np.minimum(np.arange(SIZE), np.arange(SIZE)[::-1]), 0, _EDGE_FADE * CM)
    matte = person * ramp(away, *_HAIR_REACH[::-1]) * np.outer(edge, edge).astype(np.float32)

    # The model's lips and eyelids never lie exactly on the person's, so they are smoothed away.
    eyes, mouth = blur(eyes, 0.15 * CM), blur(mouth, 0.15 * CM)
    smoothing = np.minimum(1.2 * (eyes + mouth), 0.9)[..., None]
    normals = view.normals + smoothing * (blur(view.normals, 0.55 * CM) - view.normals)
    normals /= np.sqrt(np.einsum("ijk,ijk->ij", normals, normals))[..., None]
    height = view.height + smoothing[..., 0] * (blur(view.height, 0.4 * CM) - view.height)
    surface = Surface(np.ones(size, np.float32), normals, height)
    usual = blur(usual + 1 - covered, 0.2 * CM)
    weights = head, matte, face * head, bare * head, eyes, mouth
    return Stage(to_light(image), surface, *weights, usual, mirror, mirror_seen)
