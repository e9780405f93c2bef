"""Random light on a face, as an augmentation for training.

`relight` takes the old light out with care, which training has no time for. Here the photograph
is multiplied by the ratio of two shadings of its fitted head, on a small grid.
"""

import itertools
import multiprocessing.context
import multiprocessing.sharedctypes
import os
import sys
import traceback
import zlib
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import cv2
import numpy as np

from ..aligned.augmentation import log_uniform
from ..aligned.layout import require_our_layout
from ..aligned.relighting import Relighter
from ..core.arrays import as_photo, require_light, to_float
from ..core.directions import direction
from ..core.filters import blur
from ..core.smoothing import depth_in, ramp, spread
from ..core.warps import apply
from ..data.probes import read_probe
from ..portraits.portrait import Portrait, largest_portrait
from ..portraits.relighting.compositing import multiply, strips
from ..portraits.relighting.cutting import cut_bytes, person_mask
from ..portraits.relighting.head_maps import SIDE, frame_of
from ..portraits.relighting.outline import outline_of
from ..portraits.relighting.tones import to_light
from ..shading.heads import see
from ..shading.lighting import LUMA, Lamp, Lighting, as_lighting, illuminate
from ..shading.poses import Pose
from ..shading.surfaces import Surface
from .images import like

_AZIMUTHS, _ELEVATIONS = (-100, 100), (-40, 70)  # degrees
_FILLS, _SOFTNESS = (0.03, 0.6), (3, 20)  # relative to the main lamp; a lamp's radius in degrees
_SECOND_LAMP, _TINT = 0.35, 0.1  # how often there is one; the spread of a lamp's colour
_SIZE = 80  # pixels of the grid
_CM = _SIZE / SIDE
_OLD_FILL = 0.6  # the old light is taken for a lamp at the camera, with this much fill
_SHEEN = 0.15
_REACH = ramp(depth_in(np.pad(np.ones((_SIZE - 2,) * 2), 1)), 0, 4 * _CM)  # fades to the edge
_SLOTS = 256  # for the workers' counts

_calls_in_process = itertools.count()


class RandomLight:
    """An augmentation: each call returns the image with its largest face in a new, random light.

    The light is one or two tinted lamps of any softness, with a fill. The result has the type,
    shape and depth of the input, which is an array (H, W) or (H, W, C), or a Pillow image.
    Labels after the image come back after it, as in torchvision's v2. Keywords are ignored, so
    albumentations takes it as `A.Lambda(image=augment)`.

    Parameters
    ----------
    seed : int
        The same images in the same order get the same lights. In a `DataLoader` of PyTorch's they
        follow `torch.manual_seed` too. There, and in any pool of processes, each epoch has its own.
    probes : iterable of files or (H, 2H, 3) arrays, optional
        Light probes. Half of the lights are then one of these, turned at random.
    aligned : bool
        Whether the images are Yale B's crops. Looser crops count as whole photographs.

    Attributes
    ----------
    faceless : int
        How many images came back unchanged for want of a usable face, in all the workers.

    References
    ----------
    A. Shashua and T. Riklin-Raviv, "The Quotient Image: Class-Based Re-Rendering and Recognition
    with Varying Illuminations", PAMI, 2001.

    Examples
    --------
    >>> import faceillum as fi
    >>> from faceillum.data import portrait
    >>> photo = (255 * portrait(1)).astype("uint8")
    >>> augment = fi.RandomLight(seed=0)
    >>> relit = augment(photo)
    >>> relit.shape, relit.dtype.name, bool((relit != photo).any()), augment.faceless
    ((320, 280, 3), 'uint8', True, 0)
    """

    def __init__(self, seed: int = 0, probes: Iterable[Any] = (), aligned: bool = False) -> None:
        if not isinstance(seed, int | np.integer) or seed < 0:
            raise ValueError(f"seed must be a whole number of 0 or more, not {seed!r}")
        if isinstance(probes, str | os.PathLike) or getattr(probes, "ndim", 0) == 3:
            probes = [probes]
        self.seed, self.aligned = seed, aligned
        self.probes = [
            Lighting.from_probe(read_probe(str(one)) if isinstance(one, str | os.PathLike) else one)
            for one in probes
        ]
        self._calls = 0
        self._faceless = multiprocessing.sharedctypes.RawArray("q", _SLOTS)

    @property
    def faceless(self) -> int:
        return sum(self._faceless)

    def __call__(self, image: Any, *labels: Any, **_: Any) -> Any:
        photo = as_photo(image)
        pixels = zlib.crc32(np.ascontiguousarray(photo).data)
        lighting = self._draw(np.random.default_rng([self.seed, *self._occasion(), pixels]))
        try:
            if self.aligned:
                require_our_layout(require_light(photo))
            portrait = None if self.aligned else largest_portrait(photo)
        except ValueError:  # black, faceless, in profile, or not such a crop
            self._faceless[os.getpid() % _SLOTS] += 1
        else:
            image = like(image, _relit(portrait, lighting) if portrait else _crop(photo, lighting))
        return (image, *labels) if labels else image

    def _occasion(self) -> list[int]:
        """Numbers that set this call apart from all others, in whatever process it is made."""
        # Without workers, only the callers tell of a DataLoader. Outside one, PyTorch's generator
        # may never have been seeded.
        callers = (frame.f_globals.get("__name__", "") for frame, _ in traceback.walk_stack(None))
        if any(name.startswith("torch.utils.data.") for name in callers):
            return [int(sys.modules["torch"].randint(2**62, ()))]
        if multiprocessing.parent_process():  # a pool's copy starts from the same count each epoch
            return [next(_calls_in_process), *multiprocessing.current_process().name.encode()]
        self._calls += 1
        return [0, self._calls]

    def _draw(self, random: np.random.Generator) -> Lighting:
        if self.probes and random.random() < 0.5:
            probe = self.probes[random.integers(len(self.probes))]
            turn = Pose(yaw=random.uniform(0, 360)).rotation
            return replace(probe, directions=probe.directions @ turn)
        lamps = []
        for strength in [1, random.random()][: 1 + (random.random() < _SECOND_LAMP)]:
            toward = direction(random.uniform(*_AZIMUTHS), random.uniform(*_ELEVATIONS))
            warmth = np.exp(random.normal(0, _TINT) * np.array([1, 0, -1.5]))
            lamps.append(Lamp(strength * toward, warmth))
        return as_lighting(lamps, log_uniform(*_FILLS, random), log_uniform(*_SOFTNESS, random))

    def __getstate__(self) -> dict[str, Any]:
        """A worker that is being started shares the counts. Any other copy gets their values."""
        if multiprocessing.context.get_spawning_popen() is not None:
            return vars(self)
        return vars(self) | {"_faceless": list(self._faceless)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state)
        if isinstance(state["_faceless"], list):
            self._faceless = multiprocessing.sharedctypes.RawArray("q", state["_faceless"])


def _crop(face: np.ndarray, lighting: Lighting) -> np.ndarray:
    return Relighter().relight(to_float(face), [lighting])[0]


def _relit(portrait: Portrait, lighting: Lighting) -> np.ndarray:
    photo, placement = portrait.photo, portrait.placement
    frame = frame_of(placement)._replace(roll=0)
    to_grid, light = frame.matrix(_SIZE), to_light(cut_bytes(photo, frame, _SIZE, None))
    on_grid = placement._replace(scale=_CM, origin=np.r_[apply(to_grid, placement.origin[:2]), 0])
    view = see(portrait.shape, on_grid, (_SIZE, _SIZE))
    head, face = view.raster.mask, np.zeros((_SIZE, _SIZE), np.uint8)
    hull = cv2.convexHull(np.rint(apply(to_grid, portrait.landmarks)).astype(np.int32))
    face = cv2.fillConvexPoly(face, hull, 1).astype(bool) & head

    # Far below the head, its surroundings let light from behind reach its sides.
    surface = Surface(np.ones(head.shape), view.normals, np.where(head, view.height, -1e3))
    new = blur(illuminate(surface, lighting, _SHEEN) + lighting.fill.astype(np.float32), 0.2 * _CM)
    seen = light @ LUMA + 1e-9
    gain = new / _old_shading(seen, view.normals, face)[..., None]
    # A camera would balance the colours, and expose for the face's lit side.
    gain /= gain[face].mean(0)
    before, after = np.percentile([seen[face], (gain[face] @ LUMA) * seen[face]], 95, axis=1)
    gain *= before / after

    sure = ramp(depth_in(head), 0, 1.5 * _CM)  # the model's outline is not quite the person's
    broad = spread(gain, sure, _CM)
    gain = broad + sure[..., None] * (gain - broad)
    matte = np.maximum(ramp(person_mask(photo, frame, _SIZE), 0.3, 0.7), face)
    outline = outline_of(photo, frame, light, matte, _REACH, _CM)
    multiply(relit := to_float(photo).copy(), gain, frame, strips(outline))
    return relit


def _old_shading(seen: np.ndarray, normals: np.ndarray, face: np.ndarray) -> np.ndarray:
    """Soft light from the front, and as much more on one side as the face shows."""
    frontal = _OLD_FILL + blur(normals[..., 2], 0.5 * _CM)
    sideways = blur(normals[..., 0], 0.5 * _CM)
    level = np.log((seen[face] + 0.05 * seen[face].mean()) / frontal[face])
    return frontal * np.exp(float(np.polyfit(sideways[face], level, 1)[0]) * sideways)
