"""A fitted head as small images, upright in a square that holds its hair and neck."""

import functools
import math
from typing import NamedTuple

import cv2
import numpy as np
from scipy.spatial import KDTree

from ...core.colour import to_linear
from ...core.filters import blur
from ...core.smoothing import depth_in, ramp, three_channels
from ...core.warps import sample
from ...shading.heads import SKINS, Part, View, head_model, see, skin, skin_places
from ...shading.lighting import LUMA
from ...shading.poses import Placement, Pose
from ...shading.surfaces import Surface
from ..finding.frames import Frame

SIDE = 36  # centimetres
FINE, SIZE, COARSE = 320, 160, 80  # pixels: of the picture, of the head, and of the cone's fit
CM = SIZE / SIDE
DOWN = np.arange(SIZE, dtype=np.float32)[:, None] / CM  # each row's centimetres from the top
_FAR_BELOW = -1e3  # the height around the head, so that light from behind can reach its sides
CENTRE = np.array([0.0, -2.5, -5.0])  # the point of the head in the square's middle
_HOLLOW, _LEAST_OPEN = 1.5, 0.6  # a hollow's depth in centimetres takes this much of the fill


class HeadMaps(NamedTuple):
    """Images of `SIZE` x `SIZE`. From `face` on, they are weights from 0 to 1."""

    surface: Surface  # with an albedo of 1, and the eyes at height 0
    covered: np.ndarray  # the mask of the model
    mirror: np.ndarray  # (x, y) of the same place on the head's other half
    usual: np.ndarray  # people's mean albedo here, relative to their bare skin
    face: np.ndarray
    bare: np.ndarray  # where nearly everyone has plain skin
    features: np.ndarray  # eyes, lips and teeth
    mouth: np.ndarray
    openness: np.ndarray  # the share of a diffuse fill that reaches here
    mirror_seen: np.ndarray  # whether the camera sees the other half's place


def frame_of(placement: Placement) -> Frame:
    """The square of a photograph in which this head is upright."""
    x, y, _ = placement.to_pixels(CENTRE)
    up = placement.rotation[:2, 1]
    return Frame(x, y, SIDE * placement.scale, math.degrees(math.atan2(*up)))


def upright(rotation: np.ndarray, frame: Frame) -> np.ndarray:
    """A head's rotation as it appears within a frame."""
    return Pose(roll=frame.roll).rotation.T @ rotation


def head_maps(shape: np.ndarray, rotation: np.ndarray) -> HeadMaps:
    """The maps of a mesh's vertices `shape`, turned by an `upright` rotation."""
    placement = Placement(rotation, CM, np.zeros(3))
    middle = (SIZE - 1) / 2 - placement.to_pixels(CENTRE)[:2]
    placement = placement._replace(origin=np.r_[middle, 0])
    view, (regions, twin) = see(shape, placement, (SIZE, SIZE)), _regions()
    maps = view.raster.interpolate(np.hstack([regions, placement.to_pixels(shape)[twin]]))
    face, bare, features, mouth, usual, twin_x, twin_y, twin_height = cv2.split(maps)
    covered, features = view.raster.mask, blur(features, 0.15 * CM)

    surface, mirror = _smoothed(view, features), cv2.merge([twin_x, twin_y])
    hidden = sample(surface.height, mirror) - twin_height
    facing = sample(ramp(view.normals[..., 2], 0.15, 0.45), mirror)
    sunk = covered * (blur(view.height, CM) - view.height)
    return HeadMaps(
        surface,
        covered,
        mirror,
        usual=blur(usual + ~covered, 0.2 * CM),
        face=np.maximum(face, 0),
        bare=np.maximum(bare, 0),
        features=features,
        mouth=blur(mouth, 0.15 * CM),
        openness=blur(np.clip(1 - sunk / (_HOLLOW * CM), _LEAST_OPEN, 1), 0.2 * CM),
        mirror_seen=ramp(hidden, 0.8 * CM, 0.3 * CM) * facing * covered,
    )


def outer_height(
    surface: Surface, person: np.ndarray, hair: float = 1, bulge: float = 7
) -> np.ndarray:
    """A guess at the height of hair and clothes, in centimetres: the person's mask, inflated.

    It rises by `bulge` from the outline inward, and stands at least `hair` off the skull.
    """
    margin = round(8 * CM)
    depth = depth_in(np.pad(person > 0.5, margin, "edge"))[margin:-margin, margin:-margin]
    inward, below_chin = np.minimum(depth / margin, 1), ramp(DOWN, 22, 30)
    inflated = -12 + bulge * np.sqrt(inward * (2 - inward)) - 2.5 * below_chin
    return blur(np.maximum(surface.height / CM + hair * (1 - below_chin), inflated), 0.6 * CM)


def _oval(across: np.ndarray, up: np.ndarray) -> np.ndarray:
    """A soft-edged unit disc."""
    return ramp(np.hypot(across, up), 1.3, 0.8)


@functools.cache
def _regions() -> tuple[np.ndarray, np.ndarray]:
    """Each vertex's face, bare, features, mouth and usual; and its mirror twin's number.

    The regions are drawn on the mean head, in centimetres from the point between its eyes.
    """
    model = head_model()
    x, y, z = abs(model.mean[:, 0]), model.mean[:, 1], model.mean[:, 2]
    lips_height = y[model.parts == Part.MOUTH].mean()
    face = ramp(z, -7.5, -4.5) * ramp(y, 7.5, 4.5) * ramp(y - 0.35 * x, -12.5, -11)
    eyes, mouth = _oval((x - 3.15) / 1.6, y / 0.8), _oval(x / 2.7, (y - lips_height) / 1.1)
    features = np.maximum(eyes, mouth) * (z > -4)
    brows, nostrils = _oval((x - 3.3) / 3, (y - 1.3) / 1.5), _oval(x / 2, (y + 4.6) / 0.7)
    beard_or_fringe = 0.6 * (ramp(y, -4.5, -6.5) + ramp(y, 0, 2))
    bare = face * (1 - np.max([features, brows, nostrils, beard_or_fringe], axis=0))

    places = skin_places(model.mean)[None]
    albedos = np.array([to_linear(sample(skin(n), places))[0] @ LUMA for n in range(SKINS)])
    usual = (albedos / np.median(albedos[:, bare > 0.9], axis=1, keepdims=True)).mean(0)
    twin = KDTree(model.mean).query(model.mean * [-1, 1, 1])[1]
    usual = 1 + face * ((usual + usual[twin]) / 2 - 1)
    return np.column_stack([face, bare, features, mouth * (z > -4), usual]).astype(np.float32), twin


def _smoothed(view: View, features: np.ndarray) -> Surface:
    """The model with its lips and eyelids faint, since they never lie exactly on the person's."""
    share, mask = np.minimum(1.2 * features, 0.75), view.raster.mask
    normals = view.normals + three_channels(share) * (blur(view.normals, 0.55 * CM) - view.normals)
    normals /= three_channels(np.sqrt(np.einsum("ijk,ijk->ij", normals, normals)))
    height = view.raster.height + share * (blur(view.height, 0.4 * CM) - view.height)
    return Surface(np.ones_like(height), normals, np.where(mask, height, _FAR_BELOW), mask)
