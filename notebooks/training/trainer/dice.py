"""Random numbers and small image operations for batches (N, C, H, W) on any device."""

import functools
import math

import torch
from torch import Tensor
from torch.nn import functional

from faceillum.portraits.relighting.head_maps import SIDE


class Dice:
    """One draw for each picture of a batch, shaped (N, channels, 1, 1) to broadcast over it."""

    def __init__(self, count: int, generator: torch.Generator) -> None:
        self.count, self.generator, self.device = count, generator, generator.device

    def uniform(self, low: float, high: float, channels: int = 1) -> Tensor:
        shape = (self.count, channels, 1, 1)
        return low + (high - low) * torch.rand(shape, generator=self.generator, device=self.device)

    def normal(self, spread: float, channels: int = 1, cells: int = 1) -> Tensor:
        shape = (self.count, channels, cells, cells)
        return spread * torch.randn(shape, generator=self.generator, device=self.device)

    def log_uniform(self, low: float, high: float, channels: int = 1) -> Tensor:
        return self.uniform(math.log(low), math.log(high), channels).exp()

    def chance(self, share: float) -> Tensor:
        """1 for this share of the pictures, and 0 for the others."""
        return (self.uniform(0, 1) < share).float()

    def index(self, choices: int) -> Tensor:
        return torch.randint(choices, (self.count,), generator=self.generator, device=self.device)

    def noise(self, cells: int, size: int, channels: int = 1) -> Tensor:
        """Standard normal values on a grid of `cells` a side, enlarged smoothly."""
        coarse = self.normal(1, channels, cells)
        return resized(functional.interpolate(coarse, min(size, 4 * cells), mode="bicubic"), size)

    def tint(self, warmth: float, other: float) -> Tensor:
        """A colour near white, with these spreads of logarithms along and across warm to cool."""
        warm_to_cool = constant((1.0, 0.0, -1.3), self.device)
        return (self.normal(warmth) * warm_to_cool + self.normal(other, 3)).exp()


@functools.cache
def constant(values: tuple[float, ...], device: torch.device) -> Tensor:
    """A value for each channel. It is kept, since every copy to a GPU would wait for its queue."""
    return torch.tensor(values, dtype=torch.float32, device=device).reshape(1, -1, 1, 1)


@functools.cache
def places(size: int, device: torch.device) -> Tensor:
    """Each pixel's (x, y), in centimetres right of and above the frame's middle."""
    steps = ((torch.arange(size, device=device) + 0.5) / size - 0.5) * SIDE
    return torch.stack(torch.meshgrid(steps, -steps, indexing="xy"))[None]


def sampled(images: Tensor, at: Tensor, mode: str = "bilinear") -> Tensor:
    """The images' values at `places`, which may have moved."""
    grid = at * constant((2 / SIDE, -2 / SIDE), at.device)
    grid = grid.permute(0, 2, 3, 1).expand(len(images), -1, -1, -1)
    return functional.grid_sample(images, grid, mode, padding_mode="border", align_corners=False)


def resized(images: Tensor, size: int) -> Tensor:
    """Smaller by halves, each the mean of four pixels, or larger by any factor."""
    if size == images.shape[-1]:
        return images
    if size < images.shape[-1]:
        return resized(functional.interpolate(images, images.shape[-1] // 2, mode="bilinear"), size)
    return functional.interpolate(images, size, mode="bilinear")


def blurred(images: Tensor, centimetres: float) -> Tensor:
    """About a Gaussian blur: two passes of a small box, on as few pixels as will do."""
    size = small = images.shape[-1]
    while centimetres * small / SIDE > 1.8 and small % 2 == 0:
        small //= 2
    shrunk = functional.pad(resized(images, small), (2, 2, 2, 2), "replicate")
    for axis in (2, 2, 3, 3):
        first, second, third = (shrunk.narrow(axis, k, shrunk.shape[axis] - 2) for k in range(3))
        shrunk = first + second + third
    return resized(shrunk / 81, size)


def length(vectors: Tensor) -> Tensor:
    """Across the channels, where PyTorch's `norm` is very slow on a CPU."""
    return ((vectors * vectors).sum(1, True) + 1e-20).sqrt()


def unit(vectors: Tensor) -> Tensor:
    return vectors / length(vectors)


def step(values: Tensor) -> Tensor:
    """A smooth step from 0 at -1 to 1 at 1."""
    share = (0.5 * values + 0.5).clamp(0, 1)
    return share * share * (3 - 2 * share)


def mean_on(images: Tensor, weights: Tensor) -> Tensor:
    return (images * weights).sum((2, 3), True) / (weights.sum((2, 3), True) + 1e-9)


def slopes(height: Tensor) -> Tensor:
    """Of heights in centimetres: what (x, y) a normal has for a z of 1."""
    down, across = torch.gradient(height, spacing=SIDE / height.shape[-1], dim=(2, 3))
    return torch.cat([-across, down], 1)


def normals_of(height: Tensor) -> Tensor:
    return unit(torch.cat([slopes(height), torch.ones_like(height)], 1))
