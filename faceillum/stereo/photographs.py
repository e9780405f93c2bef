"""The photographs of one capture, kept as they were given and read a few pixels at a time."""

from collections.abc import Iterable

import cv2
import numpy as np
from numpy.typing import ArrayLike
from scipy import ndimage

from ..core.arrays import as_photo, require_light, samples, to_float, to_gray, white_level
from ..core.warps import apply, resize, sample

CLIPPED = 0.98  # of white; compression and rounding leave clipped values a little under it
_SAMPLE = 768  # pixels: enough to learn materials and lamps from
_SMALL_PIXELS = 40_000  # an aligned face fits
_BATCH_VALUES, _BATCH_PIXELS = 400_000, 16_384  # what a thread works on at once

# A backdrop is at most 10% as bright as the object's brightest parts, and always counts as black
# under 0.5%. In between, black ends at 2.5 times the level along the frame's edge.
_BRIGHTEST_BACKDROP, _BLACK, _ABOVE_BACKDROP = 0.1, 0.005, 2.5
_FRAMING = 0.25  # of the frame's edge: less darkness than this belongs to the object
_SPECK = 0.002  # of the object's area: smaller islands are dust, and smaller holes dark marks


class Photographs:
    """K checked photographs of one size. `drifts` (K, 2, 3), if set, say where each has a pixel."""

    def __init__(self, images: Iterable[ArrayLike]) -> None:
        if isinstance(images, np.ndarray) and (images.ndim < 3 or images.shape[2] <= 4):
            raise ValueError(f"expected a stack (N, H, W) or (N, H, W, 3), not {images.shape}")
        checked = [samples(image) for image in images]
        white = white_level(*checked)
        self.images = [np.ascontiguousarray(as_photo(image, white)) for image in checked]
        if not self.images:
            raise ValueError("there are no images")
        if len(sizes := {image.shape[:2] for image in self.images}) > 1:
            raise ValueError(f"the images differ in size: {sorted(sizes)}")
        if len({image.ndim for image in self.images}) > 1:
            self.images = [to_gray(image, 1) for image in self.images]
        if len({image.dtype for image in self.images}) > 1:
            self.images = [to_float(image, 1) for image in self.images]
        self.shape: tuple[int, int] = sizes.pop()
        peaks = [
            to_float(require_light(image, f"image {index}").max(keepdims=True), 1).max()
            for index, image in enumerate(self.images)
        ]
        self.white = CLIPPED if max(peaks) <= 1 else np.inf  # renders can pass 1, and never clip
        self.in_colour = self.images[0].ndim == 3
        self.drifts: np.ndarray | None = None

    def __len__(self) -> int:
        return len(self.images)

    def at(self, pixels: np.ndarray) -> np.ndarray:
        """The values (K, P) or (K, P, 3) at some flat indices."""
        if self.drifts is None:
            flat = [image.reshape(-1, *image.shape[2:]) for image in self.images]
            rows = [image.take(pixels, axis=0)[None] for image in flat]
        else:
            places = np.stack(np.unravel_index(pixels, self.shape)[::-1], axis=-1)[None]
            moved = (apply(drift, places).astype(np.float32) for drift in self.drifts)
            rows = list(map(sample, self.images, moved))
        values = np.concatenate(rows)
        return values if values.dtype == np.float32 else to_float(values)

    def clipped(self, values: np.ndarray) -> np.ndarray:
        """Where (K, P) the sensor was full, in any channel."""
        full = values > self.white
        return full[..., 0] | full[..., 1] | full[..., 2] if self.in_colour else full

    def batches(self, mask: np.ndarray) -> list[np.ndarray]:
        """The mask's flat indices, in portions."""
        pixels = np.flatnonzero(mask).astype(np.int32)
        size = min(_BATCH_PIXELS, 1 + _BATCH_VALUES // len(self))
        return np.split(pixels, range(size, len(pixels), size))

    def small(self, pixels: int = _SMALL_PIXELS) -> np.ndarray:
        """Grey copies (K, h, w) of at most about this many pixels, which are quick to work on."""
        shape = shape_within(self.shape, pixels)
        images: Iterable[np.ndarray] = self.images
        if self.in_colour and self.images[0].dtype == np.float32:  # integers would be rounded
            images = (cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) for image in images)
        return np.array([to_gray(resize(image, shape), 1) for image in images])

    def foreground(self) -> np.ndarray:
        """The mask of everything but a backdrop that stays black under every light."""
        level = np.zeros(self.shape, np.float32)
        for image in self.images:
            level += to_gray(image, 1)
        bright = np.quantile(level[level > 0], 0.999)
        edge = np.r_[level[0], level[-1], level[:, 0], level[:, -1]]
        dark = edge[edge < _BRIGHTEST_BACKDROP * bright]
        backdrop = np.quantile(dark, 0.8) if len(dark) > _FRAMING * len(edge) else 0
        black = max(backdrop, _BLACK * bright)
        lit = level > np.clip(_ABOVE_BACKDROP * backdrop, black, _BRIGHTEST_BACKDROP * bright)
        speck = _SPECK * lit.sum()
        parts, areas = _parts(lit)
        lit &= (areas >= min(speck, areas[1:].max()))[parts]

        # A dark part is backdrop if it reaches the edge, or is a hole that shows the same black.
        parts, areas = _parts(~lit)
        means = np.bincount(parts[~lit], level[~lit], len(areas)) / np.maximum(areas, 1)
        behind = means <= black
        behind[np.r_[parts[0], parts[-1], parts[:, 0], parts[:, -1]]] = True
        return lit | ~(behind & (areas >= speck))[parts]


def _parts(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The number, from 1, of each pixel's connected part, and each number's area."""
    _, parts, sizes, _ = cv2.connectedComponentsWithStats(mask.view(np.uint8), connectivity=4)
    return parts, sizes[:, cv2.CC_STAT_AREA]


def as_mask(mask: ArrayLike, shape: tuple[int, ...]) -> np.ndarray:
    """A checked mask: True where a picture, of any type, is over half its brightest."""
    picture = to_gray(mask)
    if picture.shape != shape:
        raise ValueError(f"the mask's size {picture.shape} is not the images' {shape}")
    if picture.max() <= 0:
        raise ValueError("the mask is empty: it must be white, or True, on the object")
    return picture > picture.max() / 2


def sample_of(mask: np.ndarray) -> np.ndarray:
    """The flat indices of some of a mask's pixels: scattered, but always the same."""
    pixels = np.flatnonzero(mask)
    return np.random.default_rng(0).choice(pixels, min(_SAMPLE, len(pixels)), replace=False)


def shape_within(shape: tuple[int, ...], pixels: int) -> tuple[int, ...]:
    """Rows and columns, shrunk in proportion if they make more than this many pixels."""
    step = max(1, (shape[0] * shape[1] / pixels) ** 0.5)
    return tuple(max(1, round(side / step)) for side in shape[:2])


def bounds(mask: np.ndarray) -> tuple[slice, slice]:
    """The smallest box around a mask."""
    return ndimage.find_objects(mask.view(np.uint8))[0]
