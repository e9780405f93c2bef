"""An object's shape and albedo, as one camera sees them (notebooks 01 and 11)."""

from dataclasses import dataclass, fields
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ..core.directions import FRONTAL, unit
from ..core.warps import resize
from . import storage
from .meshes import to_mesh


@dataclass(eq=False)
class Surface:
    """An object's shape and albedo, as one distant camera sees them.

    Parameters
    ----------
    albedo : (H, W) array
        Linear: the value of a pixel that faces a lamp of strength 1.
    normals : (H, W, 3) array
        Unit vectors, with x to the right, y up and z to the camera.
    height : (H, W) array
        Toward the camera, in pixels. It casts the shadows.
    mask : (H, W) bool array, optional
        The object. None means the whole frame.
    color_albedo : (H, W, 3) array, optional
        Linear RGB. None means a grey surface.

    References
    ----------
    .. [1] P. Belhumeur and D. Kriegman, "What is the set of images of an object under all
           possible illumination conditions?", IJCV 28(3), 1998.

    Examples
    --------
    >>> import numpy as np
    >>> import faceillum as fi
    >>> ramp = fi.Surface.from_height(np.tile(np.arange(8.0), (6, 1)), albedo=0.5)
    >>> float(fi.render(ramp, fi.direction(45, 0)).max().round(3))  # it faces that lamp
    0.5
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
        layers = {field.name: getattr(self, field.name) for field in fields(Surface)}
        storage.save(Path(path).expanduser(), layers)

    @staticmethod
    def load(path: str | Path) -> "Surface":
        """Read what `save` wrote."""
        return storage.load(Path(path).expanduser(), Surface)

    def export(self, path: str | Path, pixel_size: float = 1) -> list[Path]:
        """Write a coloured .ply, .obj or .glb mesh, or 16-bit .png maps, and list the files.

        x is right, y up and z to the camera. A pixel is `pixel_size` units wide.
        """
        if not 0 < pixel_size < np.inf:
            raise ValueError(f"pixel_size must be a positive number, not {pixel_size}")
        file = Path(path).expanduser()
        albedo = self.albedo if self.color_albedo is None else self.color_albedo
        layers = self.height, self.normals, albedo, self.mask
        if file.suffix.lower() == ".png":
            return storage.export_maps(file, *layers, pixel_size)
        if file.suffix.lower() not in storage.MESHES:
            kinds = ", ".join(storage.MESHES)
            raise ValueError(f"cannot export {file.name}: use {kinds}, or .png for maps")
        return storage.export_mesh(file, to_mesh(*layers), pixel_size)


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
