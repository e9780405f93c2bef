"""A linear model of the head, reduced from ICT-FaceKit, with skins from London's composites.

    model = head_model()
    vertices = model.vertices(random_weights(seed=1))
    view = see(vertices, Placement(Pose(yaw=30).rotation, 10, np.array([160, 140, 0])), (360, 320))
    image = view.colours(skin(1)) * view.normals[..., 2:]

The head's frame is in centimetres, with the origin between the eyes.
`notebooks/training/build_head.py` makes the shipped files.
"""

import functools
from dataclasses import dataclass
from enum import IntEnum
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from ..core.arrays import to_gray
from ..core.crop import FACE_SHAPE, LANDMARKS
from ..core.warps import sample
from .poses import Placement
from .raster import Raster, rasterise, vertex_normals
from .surfaces import Surface

HEAD_FOLDER = Path(__file__).parents[1] / "head"
IDENTITIES = 40  # the first modes; the expressions follow
MODE_STEP = 0.004  # centimetres: the stored modes are whole multiples of it
SKINS = 10
SKIN_SHAPE = (480, 640)

# A skin is a cylinder around the head: its axis lies this far behind the eyes, and it covers
# these angles from the nose and these heights. The back of the head repeats its edge.
_AXIS_DEPTH, _SKIN_ANGLE, _SKIN_TOP, _SKIN_BOTTOM = 8.5, np.radians(125), 12.5, -21.0
_EYE_REACH = 3.13  # centimetres from the middle of the mean head to each pupil
_BACKDROP = 0.1  # the albedo of what a crop's corners see past the head
_VARIETY = 0.7  # of the built-in people's shapes, in the model's standard deviations


class Part(IntEnum):
    FACE = 0
    HEAD = 1  # scalp, ears and neck
    EYE = 2
    MOUTH = 3  # the opening between the lips


@dataclass(frozen=True, eq=False)
class HeadModel:
    """A mean mesh, and modes whose weights are standard normal (identity) or in 0..1."""

    mean: np.ndarray  # (V, 3)
    modes: np.ndarray  # (M, V, 3)
    triangles: np.ndarray  # (T, 3)
    parts: np.ndarray  # (V,) the Part of each vertex
    expressions: tuple[str, ...]

    def vertices(self, weights: np.ndarray) -> np.ndarray:
        """The mesh (V, 3) with these weights on its first modes."""
        return self.mean + np.tensordot(weights.astype(np.float32), self.modes[: len(weights)], 1)


@functools.cache
def head_model() -> HeadModel:
    with np.load(HEAD_FOLDER / "mesh.npz") as stored:
        # Neighbouring vertices move alike, so their differences pack well.
        modes = MODE_STEP * np.cumsum(stored["mode_steps"], axis=2, dtype=np.float32)
        return HeadModel(
            stored["mean"],
            np.ascontiguousarray(modes.swapaxes(1, 2)),
            stored["triangles"].astype(np.int32),
            stored["parts"],
            tuple(stored["expressions"].tolist()),
        )


def random_weights(seed: int | None) -> np.ndarray:
    """A made-up person's identity; None is the mean head."""
    if seed is None:
        return np.zeros(IDENTITIES)
    return _VARIETY * np.random.default_rng(seed).standard_normal(IDENTITIES)


@functools.lru_cache(SKINS)
def skin(number: int) -> np.ndarray:
    """One of ten evenly lit sRGB textures, which repeat; see `skin_places`."""
    packed = np.fromfile(HEAD_FOLDER / f"skin{number % SKINS}.jpg", np.uint8)
    return cv2.imdecode(packed, cv2.IMREAD_COLOR_RGB) / np.float32(255)


def skin_places(points: np.ndarray) -> np.ndarray:
    """Where points (..., 3) of the mean head lie in a skin, as (column, row)."""
    x, y, z = np.moveaxis(points, -1, 0)
    across = 0.5 + 0.5 * np.arctan2(x, z + _AXIS_DEPTH) / _SKIN_ANGLE
    down = (_SKIN_TOP - y) / (_SKIN_TOP - _SKIN_BOTTOM)
    places = np.stack([across * (SKIN_SHAPE[1] - 1), down * (SKIN_SHAPE[0] - 1)], axis=-1)
    return places.astype(np.float32)


class View(NamedTuple):
    """A head as a picture shows it. Off the head, normals face the camera and heights are 0."""

    raster: Raster
    normals: np.ndarray
    height: np.ndarray

    def colours(self, texture: np.ndarray) -> np.ndarray:
        """The skin that each pixel sees."""
        return sample(texture, skin_places(self.raster.interpolate(head_model().mean)))


def see(vertices: np.ndarray, placement: Placement, shape: tuple[int, ...]) -> View:
    """Rasterise a head's mesh into a picture of `shape`."""
    points, triangles = placement.to_pixels(vertices), head_model().triangles
    raster = rasterise(points, triangles, shape)
    normals = raster.interpolate(vertex_normals(points, triangles))
    # Smoothed normals tip past the outline, and nothing that is seen can face away.
    normals[..., 2] = np.maximum(normals[..., 2], 0.02)
    normals /= np.sqrt(np.einsum("ijk,ijk->ij", normals, normals))[..., None]
    farthest = raster.height.min(where=raster.mask, initial=points[:, 2].max())
    return View(raster, normals, np.maximum(raster.height - farthest, 0))


def crop_placement(vertices: np.ndarray) -> Placement:
    """The frontal view that puts a head's eyes where the aligned crop has them."""
    model = head_model()
    eyes, left = model.parts == Part.EYE, model.mean[:, 0] < 0
    moved = vertices - model.mean
    shifts = np.array([moved[eyes & left].mean(0), moved[eyes & ~left].mean(0)])
    scale = (LANDMARKS[1, 0] - LANDMARKS[0, 0]) / (2 * _EYE_REACH + shifts[1, 0] - shifts[0, 0])
    middle = LANDMARKS[:2].mean(0) - scale * shifts.mean(0)[:2] * [1, -1]
    return Placement(np.eye(3), float(scale), np.r_[middle, 0])


@functools.lru_cache(32)
def crop_view(seed: int | None = None) -> View:
    """A made-up person, or the mean head, in the aligned crop."""
    vertices = head_model().vertices(random_weights(seed))
    return see(vertices, crop_placement(vertices), FACE_SHAPE)


def head(seed: int | None = None) -> Surface:
    """A built-in person's aligned face, or the mean head for None.

    Crops are shown without a tone curve, so the albedo is the skin's grey level as it is seen.
    """
    view = crop_view(seed)
    albedo = np.where(view.raster.mask, to_gray(view.colours(skin(seed or 0))), _BACKDROP)
    return Surface(albedo, view.normals.copy(), view.height.copy())


def mannequin(shape: tuple[int, ...] = FACE_SHAPE) -> Surface:
    """Brunelli's polystyrene head: the mean shape, with constant albedo."""
    view = crop_view()
    return Surface(np.ones(FACE_SHAPE), view.normals.copy(), view.height.copy()).resized(shape)
