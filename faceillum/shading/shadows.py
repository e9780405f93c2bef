"""The renderer's inner loop: Eq. 1 with cast shadows, in one pass over a height field.

A shadow front sweeps the rows, starting on the light's side. It holds the highest point met so far
on each of a set of parallel rays, and a pixel below it is in shadow. Because the front stays on
those rays, it is interpolated once for each pixel and never blurs. Lights that are more sideways
than vertical sweep the transposed surface, which keeps every inner loop contiguous.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from ..core.compiled import compiled
from .surfaces import Surface

_BATCH_LIGHTS, _BATCH_PIXELS = 32, 2**24  # the most that a sweep holds at once
_CLEARANCE = np.float32(0.2)  # pixels of height, so that interpolation shadows no pixel by itself
_FAR = np.float32(1e30)


class Sweep(NamedTuple):
    """A share of a rendering job: the lights at `indices`, all sideways or all not."""

    surface: Surface
    lights: np.ndarray
    indices: np.ndarray
    transposed: bool
    cast_shadows: bool

    def batches(self) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Indices, and their images (transposed if the sweep is) in a buffer that is reused."""
        x, y, z = np.moveaxis(self.surface.normals, -1, 0) * self.surface.albedo
        planes = [x, -y, z, self.surface.height]  # rows run downward
        lights = self.lights[self.indices] * [1, -1, 1]
        if self.transposed:
            planes = [planes[index].T for index in (1, 0, 2, 3)]
            lights = lights[:, [1, 0, 2]]
        lights = np.ascontiguousarray(lights, np.float32)

        rows, columns = planes[0].shape
        layers = np.empty((rows, 4, columns + 1), np.float32)
        np.stack(planes, axis=1, out=layers[..., :-1])
        layers[..., -1] = layers[..., -2]  # the last pixel's right-hand neighbour

        size = min(len(lights), _BATCH_LIGHTS, 1 + _BATCH_PIXELS // x.size)
        buffer = np.empty((size, rows, columns), np.float32)
        for start in range(0, len(lights), size):
            batch = lights[start : start + size]
            _shade(layers, batch, _CLEARANCE if self.cast_shadows else _FAR, buffer)
            yield self.indices[start : start + size], buffer[: len(batch)]

    def oriented(self, images: np.ndarray) -> np.ndarray:
        """Upright images as this sweep holds them, or the reverse."""
        return images.swapaxes(1, 2) if self.transposed else images


def plan_sweeps(
    surface: Surface, lights: np.ndarray, cast_shadows: bool, shares: int
) -> list[Sweep]:
    """Split lights (K, 3) by the way that they sweep, and each kind into `shares` parts."""
    sideways = np.abs(lights[:, 0]) > np.abs(lights[:, 1])
    sweeps = []
    for transposed in (False, True):
        for indices in np.array_split(np.flatnonzero(sideways == transposed), shares):
            if len(indices):
                sweeps.append(Sweep(surface, lights, indices, transposed, cast_shadows))
    return sweeps


@compiled(fastmath=True)
def _shade(layers: np.ndarray, lights: np.ndarray, clearance: np.float32, out: np.ndarray) -> None:
    """`layers` (rows, 4, columns + 1) holds albedo * normal and the height.

    Lights and normals are given as (along a row, down the rows, toward the camera).
    """
    _, rows, columns = out.shape
    zero = np.float32(0)
    # Reading one front while writing the other lets the loop vectorise.
    fronts = np.empty((2, rows + columns + 2), np.float32)
    for k in range(len(lights)):
        across, down, toward = lights[k, 0], lights[k, 1], lights[k, 2]
        run = max(abs(down), 1e-6 * abs(toward), 1e-30)
        drift, drop = across / run, toward / run  # of a ray, from one row to the next
        origin = rows if drift < 0 else 0
        fronts[:] = -_FAR
        for step in range(rows):
            row = rows - 1 - step if down > 0 else step
            line, image = layers[row], out[k, row]

            # Pixel x lies between the rays first + x and first + x + 1.
            offset = max(origin + step * drift, 0.0)
            first = int(offset)
            share = np.float32(offset - first)
            rest = np.float32(1) - share
            front, after = fronts[step % 2, first:], fronts[1 - step % 2, first:]

            lift = np.float32(step * drop)  # heights are sheared, so that the rays run level
            after[0] = max(front[0], line[3, 0] + lift)
            for x in range(columns):
                shade = max(line[0, x] * across + line[1, x] * down + line[2, x] * toward, zero)
                height, right = line[3, x] + lift, front[x + 1]
                blocked = rest * front[x] + share * right > height + clearance
                after[x + 1] = max(right, share * height + rest * (line[3, x + 1] + lift))
                image[x] = zero if blocked else shade
