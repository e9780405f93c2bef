"""A fitted head and its part of the photograph, at the small size at which light is worked out."""

import functools
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial import KDTree

from ...core.arrays import to_float
from ...core.colour import to_linear
from ...core.filters import blur
from ...core.smoothing import depth_in, ramp, three_channels
from ...core.warps import apply, part_to_warp, sample
from ...shading.heads import SKINS, Part, View, head_model, see, skin, skin_places
from ...shading.lighting import LUMA
from ...shading.poses import Placement
from ...shading.surfaces import Surface
from ..finding.frames import Frame
from .masks import person_mask, person_matte
from .tones import to_light

SIZE, SIDE = 192, 36  # the stage's pixels, and its centimetres: a head with its hair and neck
CM = SIZE / SIDE
_HEAD_CENTRE = np.array([0.0, -2.5, -5.0])
_HAIR_REACH = (5, 10)  # centimetres from the model, over which a change fades out
_EDGE_FADE = 3.5  # centimetres, likewise at the stage's edge
_FAR_BELOW = -1e3  # the height around the head, so that light from behind can reach its sides
_EAR_DOUBT = 0.8  # no landmark lies on an ear, and hair often hides it
_BEARD_DOUBT = _FRINGE_DOUBT = 0.6
_HOLLOW, _LEAST_OPEN = 1.5, 0.6  # a hollow's depth in centimetres takes this much of the fill


class Stage(NamedTuple):
    """Images of `SIZE` x `SIZE`. From `head` to `mouth` they are weights, from 0 to 1."""

    image: np.ndarray  # RGB amounts of light
    wall: np.ndarray  # the sRGB of the background nearby
    surface: Surface  # the model, with an albedo of 1
    head: np.ndarray  # where the model lies on the person
    matte: np.ndarray  # what may change: the person, near the head
    outline: np.ndarray  # where its edge may hold some background
    face: np.ndarray
    bare: np.ndarray  # where nearly everyone has plain skin
    eyes: np.ndarray
    mouth: np.ndarray  # teeth and lips
    usual: np.ndarray  # people's mean brightness of albedo here, relative to their bare skin
    openness: np.ndarray  # the share of a diffuse fill that reaches here
    mirror: np.ndarray  # (x, y) of the same place on the head's other half
    mirror_seen: np.ndarray  # a weight: whether the photograph shows that place


def window_around(placement: Placement) -> Frame:
    x, y, _ = placement.to_pixels(_HEAD_CENTRE)
    return Frame(x, y, SIDE * placement.scale)


def cut_out(photo: np.ndarray, matrix: np.ndarray, size: int) -> np.ndarray:
    """The float32 square that a similarity makes of a photograph, whose edges are repeated."""
    part, matrix = part_to_warp(photo, matrix, (size, size))
    return cv2.warpAffine(to_float(part), matrix, (size, size), borderMode=cv2.BORDER_REPLICATE)


def _oval(across: np.ndarray, up: np.ndarray) -> np.ndarray:
    """A soft-edged unit disc."""
    return ramp(np.hypot(across, up), 1.3, 0.8)


@functools.cache
def _regions() -> tuple[np.ndarray, np.ndarray]:
    """Each vertex's face, bare, eyes, mouth, ears, skull and usual; and its mirror twin's number.

    The regions are drawn on the mean head, in centimetres from the point between its eyes.
    """
    model = head_model()
    x, y, z = abs(model.mean[:, 0]), model.mean[:, 1], model.mean[:, 2]
    lips_height = y[model.parts == Part.MOUTH].mean()
    face = ramp(z, -7.5, -4.5) * ramp(y, 7.5, 4.5) * ramp(y - 0.35 * x, -12.5, -11)
    eyes = _oval((x - 3.15) / 1.6, y / 0.8) * (z > -4)
    mouth = _oval(x / 2.7, (y - lips_height) / 1.1) * (z > -4)
    ears = _oval((y + 2) / 5, (z + 9.5) / 3.4) * (x > 6)
    skull = (y + 0.6 * z > -13) & (ears < 0.5)
    brows, nostrils = _oval((x - 3.3) / 3, (y - 1.3) / 1.5), _oval(x / 2, (y + 4.6) / 0.7)
    beard, fringe = _BEARD_DOUBT * ramp(y, -4.5, -6.5), _FRINGE_DOUBT * ramp(y, 0, 2)
    bare = face * (1 - np.max([eyes, mouth, brows, nostrils, beard, fringe], axis=0))

    places = skin_places(model.mean)[None]
    albedos = np.array([to_linear(sample(skin(n), places))[0] @ LUMA for n in range(SKINS)])
    usual = (albedos / np.median(albedos[:, bare > 0.9], axis=1, keepdims=True)).mean(0)
    twin = KDTree(model.mean).query(model.mean * [-1, 1, 1])[1]
    usual = 1 + face * ((usual + usual[twin]) / 2 - 1)
    regions = face, bare, eyes, mouth, ears, skull, usual
    return np.column_stack(regions).astype(np.float32), twin


def _smoothed(view: View, features: np.ndarray) -> Surface:
    """The model with its lips and eyelids faint, since they never lie exactly on the person's."""
    share = np.minimum(1.2 * features, 0.75)
    normals = view.normals + three_channels(share) * (blur(view.normals, 0.55 * CM) - view.normals)
    normals /= three_channels(np.sqrt(np.einsum("ijk,ijk->ij", normals, normals)))
    height = view.height + share * (blur(view.height, 0.4 * CM) - view.height)
    mask = view.raster.mask
    return Surface(np.ones_like(height), normals, np.where(mask, height, _FAR_BELOW), mask)


def _openness(view: View) -> np.ndarray:
    sunk = blur(view.height, CM) - view.height
    return blur(np.clip(1 - view.raster.mask * sunk / (_HOLLOW * CM), _LEAST_OPEN, 1), 0.2 * CM)


def _near(covered: np.ndarray) -> np.ndarray:
    """1 on the model and in its hair, and 0 far from it and at the stage's edge."""
    steps = np.arange(SIZE, dtype=np.float32)
    edge = ramp(np.minimum(steps, steps[::-1]), 0, _EDGE_FADE * CM)
    return (1 - ramp(depth_in(~covered) / CM, *_HAIR_REACH)) * np.outer(edge, edge)


def set_stage(photo: np.ndarray, shape: np.ndarray, placement: Placement) -> Stage:
    """The stage for a head's vertices `shape`, which `placement` puts in the photograph."""
    window = window_around(placement)
    matrix = window.matrix(SIZE)
    image = np.minimum(cut_out(photo, matrix, SIZE), 1)
    image = image if image.ndim == 3 else three_channels(image)
    x, y = apply(cv2.invertAffineTransform(matrix), np.arange(SIZE)[:, None] * [1, 1]).T
    in_photo = np.outer((y >= 0) & (y < len(photo)), (x >= 0) & (x < photo.shape[1]))

    placed = Placement(placement.rotation, CM, np.r_[apply(matrix, placement.origin[:2]), 0])
    view, (regions, twin) = see(shape, placed, (SIZE, SIZE)), _regions()
    maps = view.raster.interpolate(np.hstack([regions, placed.to_pixels(shape)[twin]]))
    *weights, twin_x, twin_y, twin_height = cv2.split(maps)
    face, bare, eyes, mouth, ears, skull, usual = np.maximum(weights, 0)
    eyes, mouth, covered = blur(eyes, 0.15 * CM), blur(mouth, 0.15 * CM), view.raster.mask

    person, outline, wall = person_matte(
        person_mask(photo, window), image, covered, skull > 0.5, CM
    )
    head = ramp(depth_in(covered & (person > 0.5)), 0, CM / 2) * in_photo
    head[covered] += 1e-6  # so that no mean over the head is ever empty

    mirror = cv2.merge([twin_x, twin_y])
    hidden = sample(np.maximum(view.raster.height, _FAR_BELOW), mirror) - twin_height
    facing = sample(head * ramp(view.normals[..., 2], 0.15, 0.45), mirror)
    return Stage(
        image=to_light(image),
        surface=_smoothed(view, eyes + mouth),
        head=head * (1 - _EAR_DOUBT * blur(ears, 0.3 * CM)),
        matte=person * _near(covered),
        outline=outline,
        wall=wall,
        face=face * head,
        bare=bare * head,
        eyes=eyes,
        mouth=mouth,
        usual=blur(usual + ~covered, 0.2 * CM),
        openness=_openness(view),
        mirror=mirror,
        mirror_seen=ramp(hidden, 0.8 * CM, 0.3 * CM) * facing * covered,
    )
