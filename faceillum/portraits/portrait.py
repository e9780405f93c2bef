"""One face of a photograph with its fitted head, from which pose, crop and light all follow.

The head is fitted once. Everything else is worked out when it is first asked for, and kept.
"""

import copy
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import as_photo, require_light, require_within, to_float, to_gray
from ..core.colour import to_srgb
from ..core.crop import as_eyes
from ..core.warps import apply, resize
from ..shading.heads import head_model, see
from ..shading.lighting import LUMA, Light, Lighting
from ..shading.surfaces import Surface
from .finding.frames import Frame
from .finding.landmarks import frame_around
from .finding.search import largest, search
from .finding.verification import Detection
from .relighting.compensating import compensate_faces
from .relighting.cutting import cut_out
from .relighting.decomposition import Decomposition, decompose_head
from .relighting.edits import GOOD_FIT, relight_faces
from .relighting.head_maps import frame_of
from .relighting.layers import Layers, export_layers, layers_of
from .relighting.neighbours import neighbours
from .relighting.network import main_light
from .transparency import has_alpha
from .unwrapping import unwrap

_WINDOW = 192  # pixels of `surface` and `albedo`
_BLOWN_OUT = 0.97
_SHOWN = (0.45, 0.9)  # shares of the face that are in the picture and not blown out: quality 0, 1
_MOSTLY_BLACK = 0.5  # of the skin
_HARD = (0.8, 2)  # stops of unevenness, over which what is put into a shadow becomes a guess


class Box(NamedTuple):
    """A face's bounds, in the photograph's pixels."""

    left: float
    top: float
    right: float
    bottom: float


class Portrait:
    """A face in a photograph, with its fitted head. `find_portraits` makes these.

    Pose and light are relative to the line of sight to the face, which is the camera's axis only
    in the picture's middle. A portrait refers to its photograph, so leave that array unchanged.

    Attributes
    ----------
    box : Box
        Left, top, right and bottom, in pixels.
    landmarks : (468, 2) ndarray
        MediaPipe's points, as (x, y).
    pose : Pose
        Yaw, pitch and roll, in degrees.
    fit_quality : float
        From 1 for a fit that can be relied on, to 0 for a guess. It falls for a face that is
        unclear, turned far, cut by the frame or blown out.

    References
    ----------
    .. [1] Li and others, "Learning Formation of Physically-Based Face Attributes", CVPR 2020.

    Examples
    --------
    >>> import faceillum as fi
    >>> from faceillum.data import portrait
    >>> face = fi.find_portraits(portrait(1, light=fi.direction(50, 10)))[0]
    >>> bool(face.light[0] < 0), face.unevenness > 0.5
    (True, True)
    >>> face.layers().albedo.shape
    (320, 280, 3)
    """

    def __init__(self, photo: np.ndarray, detection: Detection, given: Any = None) -> None:
        self.photo = photo  # checked, and not copied
        self.transparent = given if has_alpha(given) else None  # the same with its alpha
        self.landmarks = detection.points[:, :2]
        self.placement, self.weights = detection.fit.placement, detection.fit.weights
        self.pose = detection.fit.pose
        self.fit_quality = min(detection.quality, float(np.interp(self._shown(), _SHOWN, [0, 1])))

    def __repr__(self) -> str:
        left, top, right, bottom = map(round, self.box)
        yaw, pitch, roll = map(round, self.pose)
        return f"Portrait(box=({left}, {top}, {right}, {bottom}), {yaw=}, {pitch=}, {roll=})"

    def __getstate__(self) -> dict[str, Any]:
        """A pickle or a copy leaves out all that can be worked out again."""
        return {name: value for name, value in vars(self).items() if not hasattr(Portrait, name)}

    @property
    def box(self) -> Box:
        return Box(*self.landmarks.min(0).tolist(), *self.landmarks.max(0).tolist())

    @cached_property
    def shape(self) -> np.ndarray:
        """The fitted mesh's vertices (V, 3), in centimetres in the head's own frame."""
        return head_model().vertices(self.weights)

    @cached_property
    def vertices(self) -> np.ndarray:
        """The same as (column, row, height) in the photograph's pixels."""
        return self.placement.to_pixels(self.shape)

    @property
    def window(self) -> Frame:
        """The square of the photograph that `surface`, `albedo` and `closeup` cover."""
        return frame_of(self.placement)._replace(roll=0)

    @cached_property
    def surface(self) -> Surface:
        """The fitted head as the camera sees it within `window`, with its linear albedo."""
        near = self.closeup(_WINDOW)
        view = see(self.shape, near.placement, near.photo.shape)
        colours = near.layers().albedo * view.raster.mask[..., None]
        return Surface(colours @ LUMA, view.normals, view.height, view.raster.mask, colours)

    @property
    def albedo(self) -> np.ndarray:
        """The person within `window` with the light taken out, as sRGB on white."""
        near = self.closeup(_WINDOW).layers()
        return to_srgb(1 + near.matte[..., None] * (near.albedo - 1))

    @property
    def lighting(self) -> Lighting:
        """All the light on the face, in colour: three lamps and a fill."""
        return self.parts.lighting

    @property
    def light(self) -> np.ndarray:
        """The unit vector toward the main light of `lighting`."""
        return self._main_light()[0]

    @property
    def directionality(self) -> float:
        """That light's share of the face's brightness: 0 is diffuse, 1 a single lamp."""
        return float(self._main_light()[1])

    @property
    def unevenness(self) -> float:
        """The spread of the shading over the face, in stops: near 0 in soft frontal light."""
        return self.parts.unevenness

    @cached_property
    def quality(self) -> float:
        """`fit_quality`, or down to 0.6 in black shadow or very hard light: worth a look."""
        doubt = max(self.parts.black / _MOSTLY_BLACK, np.interp(self.unevenness, _HARD, [0, 1]))
        return min(self.fit_quality, round(float(np.interp(doubt, [0.05, 1], [1, GOOD_FIT])), 2))

    @cached_property
    def parts(self) -> Decomposition:
        """What `decompose` gives."""
        return decompose_head(self.photo, self.shape, self.placement)

    @cached_property
    def face_frame(self) -> Frame:
        return frame_around(self.landmarks)

    @cached_property
    def neighbours(self) -> list[Frame]:
        """The frames of other faces close by."""
        return neighbours(self.photo, frame_of(self.placement), self.face_frame)

    def align(self, color: bool = False) -> np.ndarray:
        """The face seen from the front, as Yale B's crop: (192, 168), or RGB with `color`."""
        face = self._unwrapped
        if color:
            return face.copy() if face.ndim == 3 else np.dstack([face] * 3)
        return to_gray(face).copy()

    def relight(
        self,
        light: "Light | Portrait",
        ambient: float = 0.15,
        strength: float = 1,
        softness: float = 10,
        gloss: float = 1,
    ) -> np.ndarray:
        """The whole photograph with this face in another light. See `faceillum.relight`."""
        return relight_faces([self], light, ambient, strength, softness, gloss).image

    def compensate(self, strength: float = 1) -> np.ndarray:
        """The whole photograph with this face in soft frontal light. See `faceillum.compensate`."""
        return compensate_faces([self], strength).image

    def layers(self) -> Layers:
        """Albedo, shading, normals, depth and matte, in register with the photograph."""
        return layers_of(self.photo, self.parts, self.shape, self.placement)

    def export(self, folder: str | Path) -> list[Path]:
        """Write the `layers` as 16-bit PNGs, and a textured `head.glb`; and list the files."""
        folder = Path(folder).expanduser()
        return export_layers(self.layers(), self.parts.frame, self.vertices, folder)

    def closeup(self, size: int = 384) -> "Portrait":
        """The same fitted head in a square cut-out of `window`, which relights in a moment."""
        size = round(require_within("size", size, 16, 8192))
        return self._within(cut_out(self.photo, self.window, size, 0.5), self.window.matrix(size))

    def _within(self, photo: np.ndarray, matrix: np.ndarray) -> "Portrait":
        """The same portrait in a picture to which `matrix` scales and shifts its photograph."""
        other, scale, origin = copy.copy(self), matrix[0, 0], self.placement.origin

        def moved(frame: Frame) -> Frame:
            x, y = apply(matrix, np.array(frame[:2]))
            return frame._replace(x=x, y=y, side=scale * frame.side)

        other.photo, other.transparent, other.landmarks = photo, None, apply(matrix, self.landmarks)
        origin = np.r_[apply(matrix, origin[:2]), scale * origin[2]]
        other.placement = self.placement._replace(scale=scale * self.placement.scale, origin=origin)
        other.parts = self.parts._replace(frame=moved(self.parts.frame))
        other.neighbours = list(map(moved, self.neighbours))
        return other

    def _shown(self) -> float:
        """The share of the face that is in the picture and not blown out."""
        x, y = np.rint(self.landmarks).astype(int).T
        inside = (x >= 0) & (x < self.photo.shape[1]) & (y >= 0) & (y < len(self.photo))
        if not inside.any():
            return 0
        seen = to_gray(self.photo[y[inside], x[inside]][None], white=1)
        return np.count_nonzero(seen < _BLOWN_OUT) / len(x)

    def _main_light(self) -> list[np.ndarray]:
        lighting = self.lighting
        lamps = lighting.directions[None], lighting.colours[None], lighting.fill[None]
        return [answer[0] for answer in main_light(np, *lamps)]

    @cached_property
    def _unwrapped(self) -> np.ndarray:
        return unwrap(self.photo, self.vertices, self.placement)


def find_portraits(photo: ArrayLike, eyes: ArrayLike | None = None) -> list[Portrait]:
    """Every face in a photograph, each with a 3D head fitted to it.

    Faces are found at any roll, down to 40 pixels or 2% of the photograph's longer side. Heads
    that are turned beyond about 75 degrees are left out.

    Parameters
    ----------
    photo : (H, W) or (H, W, 3 or 4) array, or a Pillow image
        An sRGB photograph, of integers or of floats in 0..1.
    eyes : ((x, y), (x, y)), optional
        Pixels. Only the face there is fitted.

    Returns
    -------
    list of Portrait
        Largest first, and empty when there is no face.

    References
    ----------
    .. [1] Kartynnik, Ablavatski, Grishchenko and Grundmann, "Real-time Facial Surface Geometry
       from Monocular Video on Mobile GPUs", 2019.

    Examples
    --------
    >>> import faceillum as fi
    >>> from faceillum.data import portrait
    >>> [round(one.pose.yaw, -1) for one in fi.find_portraits(portrait(1, yaw=20))]
    [20.0]
    """
    if eyes is not None:
        return [largest_portrait(photo, eyes)]
    pixels = as_photo(photo)
    return [Portrait(pixels, one, photo) for one in search(pixels) if one.problem is None]


def largest_portrait(photo: ArrayLike, eyes: ArrayLike | None = None) -> Portrait:
    """The largest face, or the one at `eyes`. Raises `NoFaceError` or `PoseRangeError`."""
    pixels = require_light(as_photo(photo))
    found = largest(pixels, None if eyes is None else as_eyes(eyes, pixels.shape))
    return Portrait(pixels, found, photo)


def reduced(portraits: Sequence[Portrait], side: int) -> list[Portrait]:
    """The same fitted heads on one copy of their photograph, at most `side` pixels long."""
    if not portraits:
        return []
    photo = portraits[0].photo
    scale = min(side / max(photo.shape[:2]), 1)
    small = to_float(resize(photo, tuple(max(round(scale * n), 1) for n in photo.shape[:2])))
    matrix = np.c_[scale * np.eye(2), np.full(2, (scale - 1) / 2)]
    return [one._within(small, matrix) for one in portraits]
