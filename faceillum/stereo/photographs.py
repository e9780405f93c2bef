"""The photographs of one capture, kept as they were given and read a few pixels at a time."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import as_photo, require_light, samples, to_float, to_gray, white_level
from ..core.warps import apply, resize, sample

CLIPPED = 0.98  # of white; compression and rounding leave clipped values a little under it


class Photographs:
    """K checked photographs of one size. `drifts` (K, 3, 3), if set, say where each has a pixel."""

    def __init__(self, images: Iterable[ArrayLike]) -> None:
        if isinstance(images, np.ndarray) and (images.ndim < 3 or images.shape[2] <= 4):
            raise ValueError(f"expected a stack (N, H, W) or (N, H, W, 3), not {images.shape}")
        self.images = on_one_scale([samples(image) for image in images])
        if len(sizes := {image.shape[:2] for image in self.images}) != 1:
            problem = f"the images differ in size: {sorted(sizes)}"
            raise ValueError(problem if sizes else "there are no images")
        self.shape: tuple[int, int] = sizes.pop()
        self.in_colour = self.images[0].ndim == 3
        peak = max(require_light(one, f"image {k}").max() for k, one in enumerate(self.images))
        never_clips = peak.dtype == np.float32 and peak > 1  # as a render, which can pass white
        self.white = np.inf if never_clips else CLIPPED
        self.drifts: np.ndarray | None = None

    def at(self, pixels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The values (K, P) or (K, P, 3) at some flat indices, and where (K, P) they clip."""
        if self.drifts is None:
            flat = [image.reshape(-1, *image.shape[2:]) for image in self.images]
            rows = [image.take(pixels, axis=0)[None] for image in flat]
        else:
            places = np.stack(np.unravel_index(pixels, self.shape)[::-1], axis=-1)[None]
            moved = (apply(drift[:2], places).astype(np.float32) for drift in self.drifts)
            rows = list(map(sample, self.images, moved))
        values = to_float(np.concatenate(rows), 1)
        full = values > self.white
        return values, full[..., 0] | full[..., 1] | full[..., 2] if self.in_colour else full

    def small(self, pixels: int) -> np.ndarray:
        """Grey copies (K, h, w) of at most about this many pixels, which are quick to work on."""
        shape = shape_within(self.shape, pixels)
        return np.array([to_gray(resize(image, shape), 1) for image in self.images])


def on_one_scale(images: list[np.ndarray]) -> list[np.ndarray]:
    """Images of one type, all grey or all in colour. Those that are so already are not copied."""
    white = white_level(*images)
    images = [np.ascontiguousarray(as_photo(image, white)) for image in images]
    if len({image.dtype for image in images}) > 1:
        images = [to_float(image, 1) for image in images]
    if any(image.ndim == 3 for image in images):
        images = [image if image.ndim == 3 else np.dstack([image] * 3) for image in images]
    return images


def shape_within(shape: tuple[int, ...], pixels: int) -> tuple[int, ...]:
    """Rows and columns, shrunk in proportion if they make more than this many pixels."""
    step = max(1, (shape[0] * shape[1] / pixels) ** 0.5)
    return tuple(max(1, round(side / step)) for side in shape[:2])
