"""A face's shape and albedo (notebook 01)."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from scipy import fft

from ..core.directions import unit
from ..core.warps import resize


@dataclass(eq=False)
class Surface:
    """Albedo (H, W), unit normals (H, W, 3), and height (H, W) in pixels toward the camera."""

    albedo: np.ndarray
    normals: np.ndarray
    height: np.ndarray

    def __post_init__(self) -> None:
        for name in ("albedo", "normals", "height"):
            values = np.asarray(getattr(self, name), np.float32)
            if not np.isfinite(values).all():
                raise ValueError(f"the surface's {name} holds NaN or infinite values")
            setattr(self, name, values)
        shapes = self.albedo.shape, self.normals.shape, self.height.shape
        if (
            len(shapes[0]) != 2
            or not self.albedo.size
            or shapes[1:] != ((*shapes[0], 3), shapes[0])
        ):
            raise ValueError(
                f"albedo, normals and height must have sizes (H, W), (H, W, 3), (H, W), not {shapes}"
            )

    @classmethod
    def from_height(cls, height: np.ndarray, albedo: ArrayLike = 1.0) -> "Surface":
        down, across = np.gradient(height)
        normals = unit(np.dstack([-across, down, np.ones_like(height)]))
        return cls(np.broadcast_to(albedo, height.shape).copy(), normals, height)

    def resized(self, shape: tuple[int, ...]) -> "Surface":
        scale = (shape[0] * shape[1] / self.height.size) ** 0.5
        normals = unit(resize(self.normals, shape))
        return Surface(resize(self.albedo, shape), normals, resize(self.height, shape) * scale)


def integrate(normals: np.ndarray, steepest: float = 2.5) -> np.ndarray:
    """The height field whose slopes are nearest to the normals': Poisson's equation with free edges.

    Slopes are capped at `steepest`, because one noisy grazing normal would raise a wall.
    """
    facing = np.maximum(normals[..., 2], np.hypot(normals[..., 0], normals[..., 1]) / steepest)
    across, down = (
        -normals[..., 0] / np.maximum(facing, 1e-6),
        normals[..., 1] / np.maximum(facing, 1e-6),
    )
    divergence = np.diff((across[:, 1:] + across[:, :-1]) / 2, axis=1, prepend=0, append=0)
    divergence += np.diff((down[1:] + down[:-1]) / 2, axis=0, prepend=0, append=0)
    by_row, by_column = (2 * np.cos(np.pi * np.arange(size) / size) - 2 for size in facing.shape)
    eigenvalues = by_row[:, None] + by_column
    eigenvalues[0, 0] = np.inf
    height = fft.idctn(fft.dctn(divergence) / eigenvalues)
    return height - height.min()
