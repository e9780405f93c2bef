"""An object's shape and albedo, as one camera sees them (notebooks 01 and 11)."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ..core.directions import FRONTAL, unit
from ..core.warps import resize


@dataclass(eq=False)
class Surface:
    """Linear albedo (H, W), unit normals (H, W, 3), and height (H, W) in pixels toward the camera.

    `mask` (H, W) marks the object, and None means the whole frame. `color_albedo` (H, W, 3) is
    linear RGB, or None for a grey surface.
    """

    albedo: np.ndarray
    normals: np.ndarray
    height: np.ndarray
    mask: np.ndarray | None = None
    color_albedo: np.ndarray | None = None

    def __post_init__(self) -> None:
        shape = np.shape(self.albedo)
        if len(shape) != 2 or 0 in shape:
            raise ValueError(f"the surface's albedo must have a size (H, W), not {shape}")
        self.albedo = _checked("albedo", self.albedo, shape)
        self.normals = _checked("normals", self.normals, (*shape, 3))
        self.height = _checked("height", self.height, shape)
        if self.mask is not None:
            self.mask = _checked("mask", self.mask, shape, bool)
        if self.color_albedo is not None:
            self.color_albedo = _checked("color_albedo", self.color_albedo, (*shape, 3))

    @classmethod
    def from_height(cls, height: np.ndarray, albedo: ArrayLike = 1.0) -> "Surface":
        down, across = np.gradient(height)
        normals = unit(np.dstack([-across, down, np.ones_like(height)]))
        return cls(np.broadcast_to(albedo, height.shape).copy(), normals, height)

    def resized(self, shape: tuple[int, ...]) -> "Surface":
        """The surface at (rows, columns), with its heights in the new pixels."""
        scale = (shape[0] * shape[1] / self.height.size) ** 0.5
        mask = None if self.mask is None else resize(self.mask.astype(np.float32), shape) > 0.5
        albedo, normals, height = (
            resize_inside(layer, self.mask, shape)
            for layer in (self.albedo, self.normals, self.height)
        )
        if mask is not None:
            normals[~mask] = FRONTAL
        color = self.color_albedo
        if color is not None:
            color = resize_inside(color, self.mask, shape)
        return Surface(albedo, unit(normals), height * scale, mask, color)

    def save(self, path: str | Path) -> None:
        """Write everything, exactly, as a NumPy .npz. A failure leaves any older file as it was."""
        from . import storage

        storage.save(self, Path(path).expanduser())

    @staticmethod
    def load(path: str | Path) -> "Surface":
        """Read what `save` wrote."""
        from . import storage

        return storage.load(Path(path).expanduser())

    def export(self, path: str | Path, pixel_size: float = 1) -> list[Path]:
        """Write a coloured .ply, .obj or .glb mesh, or 16-bit .png maps, and list the files.

        x is right, y up and z to the camera. A pixel is `pixel_size` units wide.
        """
        from . import storage

        return storage.export(self, Path(path).expanduser(), pixel_size)


def resize_inside(image: np.ndarray, mask: np.ndarray | None, shape: tuple[int, ...]) -> np.ndarray:
    """Resample the masked part without mixing in its surroundings, which become zero."""
    if mask is None:
        return resize(image, shape)
    covered = resize(mask.astype(np.float32), shape)
    if image.ndim == 3:
        mask, covered = mask[..., None], covered[..., None]
    return resize(image * mask, shape) * (covered > 0.5) / np.maximum(covered, 0.5)


def _checked(
    name: str, values: ArrayLike, shape: tuple[int, ...], dtype: type = np.float32
) -> np.ndarray:
    array: np.ndarray = np.asarray(values, dtype)
    if array.shape != shape:
        raise ValueError(
            f"the surface's sizes disagree: its {name} must be {shape}, not {array.shape}"
        )
    if not np.isfinite(array).all():
        raise ValueError(f"the surface's {name} holds NaN or infinite values")
    return array
