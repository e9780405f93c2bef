"""Random light on a face, as an augmentation for training.

`relight` takes the old light out with care, which training has no time for. Here the photograph
is multiplied by the ratio of two shadings of its fitted head, on a small grid.
"""

import multiprocessing.context
import multiprocessing.sharedctypes
import os
import sys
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
from ..core.warps import apply, warp
from ..data.probes import read_probe
from ..portraits.finding.frames import Frame
from ..portraits.portrait import Portrait, largest_portrait
from ..shading.heads import see
from ..shading.lighting import LUMA, Lamp, Lighting, as_lighting, illuminate
from ..shading.poses import Pose
from ..shading.surfaces import Surface
from .images import like

_AZIMUTHS, _ELEVATIONS = (-100, 100), (-40, 70)  # degrees
_FILLS, _SOFTNESS = (0.03, 0.6), (3, 20)  # relative to the main lamp; a lamp's radius in degrees
_SECOND_LAMP, _TINT = 0.35, 0.1  # how often there is one; the spread of a lamp's colour
_SIZE, _SIDE = 80, 32  # the grid's pixels, and its centimetres
_CM = _SIZE / _SIDE
_MIDDLE = np.array([0.0, -2.5, -5.0])  # of the head, in its own frame
_OLD_FILL = 0.6  # the old light is taken for a lamp at the camera, with this much fill
_HAIR = 4  # centimetres beyond the head, over which the change fades out
_SHEEN, _GAMMA = 0.15, 2.2
_SLOTS = 256  # for the workers' counts


class RandomLight:
    """An augmentation: each call returns the image with its largest face in a new, random light.

    The light is one or two tinted lamps of any softness, with a fill. The result has the type,
    shape and depth of the input, which is an array (H, W) or (H, W, C), or a Pillow image.

    Parameters
    ----------
    seed : int
        The same images in the same order get the same lights. In a `DataLoader` of PyTorch's, each
        worker and each epoch gets its own, which follow `torch.manual_seed` too.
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

    def __call__(self, image: Any) -> Any:
        photo, (slot, worker_seed) = as_photo(image), _worker()
        self._calls += 1
        # With the pixels in the seed, copies in any other pool of processes differ as well.
        pixels = zlib.crc32(np.ascontiguousarray(photo).data)
        lighting = self._draw(np.random.default_rng([self.seed, worker_seed, self._calls, pixels]))
        try:
            if self.aligned:
                require_our_layout(require_light(photo))
            portrait = None if self.aligned else largest_portrait(photo)
        except ValueError:  # black, faceless, in profile, or not such a crop
            self._faceless[slot] += 1
            return image
        if portrait:
            return like(image, _relit(portrait, lighting))
        return like(image, Relighter().relight(to_float(photo), [lighting])[0])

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


def _worker() -> tuple[int, int]:
    """A place for this process's count, and its seed from PyTorch; zeros outside a worker."""
    loaders = sys.modules.get("torch.utils.data")
    worker = loaders.get_worker_info() if loaders else None
    return (1 + worker.id % (_SLOTS - 1), 1 + worker.seed) if worker else (0, 0)


def _relit(portrait: Portrait, lighting: Lighting) -> np.ndarray:
    photo, placement = to_float(portrait.photo), portrait.placement
    x, y, _ = placement.to_pixels(_MIDDLE)
    to_grid = Frame(x, y, _SIDE * placement.scale).matrix(_SIZE)
    on_grid = placement._replace(scale=_CM, origin=np.r_[apply(to_grid, placement.origin[:2]), 0])
    view = see(portrait.shape, on_grid, (_SIZE, _SIZE))
    head, face = view.raster.mask, np.zeros((_SIZE, _SIZE), np.uint8)
    outline = cv2.convexHull(np.rint(apply(to_grid, portrait.landmarks)).astype(np.int32))
    face = cv2.fillConvexPoly(face, outline, 1).astype(bool) & head

    # Far below the head, its surroundings let light from behind reach its sides.
    surface = Surface(np.ones(head.shape), view.normals, np.where(head, view.height, -1e3))
    new = blur(illuminate(surface, lighting, _SHEEN) + lighting.fill.astype(np.float32), 0.2 * _CM)
    seen = warp(portrait.photo, to_grid, head.shape) ** _GAMMA + 1e-9
    gain = new / _old_shading(seen, view.normals, face)[..., None]
    # A camera would balance the colours, and expose for the face's lit side.
    gain /= gain[face].mean(0)
    before, after = np.percentile([seen[face], (gain[face] @ LUMA) * seen[face]], 95, axis=1)
    gain = (gain * float(before / after) + 1e-4) ** (1 / _GAMMA)

    sure = ramp(depth_in(head), 0, 1.5 * _CM)  # the model's outline is not quite the person's
    broad = spread(gain, sure, _CM)
    gain = broad + sure[..., None] * (gain - broad)
    edge = ramp(depth_in(np.pad(np.ones((_SIZE - 2,) * 2), 1)), 0, _HAIR * _CM)
    change = (edge * ramp(depth_in(~head), _HAIR * _CM, 0))[..., None] * (gain - 1)
    change = change if photo.ndim == 3 else change @ LUMA
    inverse = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    change = cv2.warpAffine(change, to_grid, photo.shape[1::-1], flags=inverse)
    return np.minimum(photo * (1 + change), max(1, photo.max()))


def _old_shading(seen: np.ndarray, normals: np.ndarray, face: np.ndarray) -> np.ndarray:
    """Soft light from the front, and as much more on one side as the face shows."""
    frontal = _OLD_FILL + blur(normals[..., 2], 0.5 * _CM)
    sideways = blur(normals[..., 0], 0.5 * _CM)
    level = np.log((seen[face] + 0.05 * seen[face].mean()) / frontal[face])
    return frontal * np.exp(float(np.polyfit(sideways[face], level, 1)[0]) * sideways)
