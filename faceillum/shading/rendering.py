"""Lambertian images of a height field under distant lights, with attached and cast shadows (notebook 01).

A shadow front sweeps the rows, starting on the light's side. It is kept along parallel rays, so it
is interpolated once for each pixel and never blurs. Lights that are more sideways than vertical
sweep the transposed surface, which keeps every inner loop contiguous.
"""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

import numba
import numpy as np
from numpy.typing import ArrayLike

from ..core.compiled import compiled
from ..core.directions import as_lights
from ..core.parallel import single_threaded_blas
from .surfaces import Surface

_CHUNK_LIGHTS, _CHUNK_PIXELS = 32, 2**24  # the most that a thread holds at once
_PIXELS_PER_THREAD = 3_000_000  # less work than this is not worth a thread
_FAR = np.float32(1e30)
_CLEARANCE = np.float32(
    0.2
)  # pixels of height, so that interpolation does not shadow its own pixel

Result = TypeVar("Result")
Chunks = Iterator[tuple[np.ndarray, np.ndarray]]


@compiled(fastmath=True)
def _sweep(layers: np.ndarray, lights: np.ndarray, clearance: np.float32, out: np.ndarray) -> None:
    """`layers` (rows, 4, columns + 1) holds albedo * normal and the height; lights are (along a row, down, z)."""
    _, rows, columns = out.shape
    fronts = np.empty(
        (2, rows + columns + 2), np.float32
    )  # reading one and writing the other lets the loop vectorise
    zero = np.float32(0)
    for k in range(len(lights)):
        across, down, toward = lights[k, 0], lights[k, 1], lights[k, 2]
        run = max(abs(down), 1e-6 * abs(toward), 1e-30)
        drift, drop = across / run, toward / run
        origin = rows if drift < 0 else 0
        fronts[:] = -_FAR
        for step in range(rows):
            row = rows - 1 - step if down > 0 else step
            # Pixel x lies between rays first + x and first + x + 1. Heights are sheared along the light.
            offset = max(origin + step * drift, 0.0)
            first = int(offset)
            share = np.float32(offset - first)
            rest = np.float32(1) - share
            lift = np.float32(step * drop)
            line, image = layers[row], out[k, row]
            front, after = fronts[step % 2, first:], fronts[1 - step % 2, first:]
            after[0] = max(front[0], line[3, 0] + lift)
            for x in range(columns):
                shade = max(line[0, x] * across + line[1, x] * down + line[2, x] * toward, zero)
                height, right = line[3, x] + lift, front[x + 1]
                blocked = rest * front[x] + share * right > height + clearance
                after[x + 1] = max(right, share * height + rest * (line[3, x + 1] + lift))
                image[x] = zero if blocked else shade


def _in_chunks(
    surface: Surface,
    lights: np.ndarray,
    cast_shadows: bool,
    consume: Callable[[Chunks, bool], Result],
) -> list[Result]:
    """Call `consume(chunks, transposed)` on threads. Chunks are (indices, images) in a reused buffer."""
    x, y, z = np.moveaxis(surface.normals, -1, 0) * surface.albedo
    chunk = min(_CHUNK_LIGHTS, 1 + _CHUNK_PIXELS // x.size)
    sideways = np.abs(lights[:, 0]) > np.abs(lights[:, 1])

    def chunks(indices: np.ndarray, transposed: bool) -> Chunks:
        planes = [-y.T, x.T, z.T, surface.height.T] if transposed else [x, -y, z, surface.height]
        rows, columns = planes[0].shape
        layers = np.empty((rows, 4, columns + 1), np.float32)
        np.stack(planes, axis=1, out=layers[..., :-1])
        layers[..., -1] = layers[..., -2]
        local = (lights[indices] * [1, -1, 1])[:, [1, 0, 2] if transposed else [0, 1, 2]].astype(
            "f", order="C"
        )
        buffer = np.empty((min(chunk, len(indices)), rows, columns), np.float32)
        for start in range(0, len(indices), chunk):
            some = local[start : start + chunk]
            _sweep(layers, some, _CLEARANCE if cast_shadows else _FAR, buffer)
            yield indices[start : start + chunk], buffer[: len(some)]

    threads = min(numba.config.NUMBA_NUM_THREADS, 1 + len(lights) * x.size // _PIXELS_PER_THREAD)
    jobs = [
        (chunks(part, transposed), transposed)
        for transposed in (False, True)
        for part in np.array_split(np.flatnonzero(sideways == transposed), threads)
        if len(part)
    ]
    if threads == 1:
        return [consume(*job) for job in jobs]
    with single_threaded_blas(), ThreadPoolExecutor(threads) as pool:
        return list(pool.map(lambda job: consume(*job), jobs))


@compiled()
def _store(images: np.ndarray, indices: np.ndarray, transposed: bool, out: np.ndarray) -> None:
    for k in range(len(indices)):
        source, target = images[k], out[indices[k]]
        for row in range(target.shape[0]):
            for x in range(target.shape[1]):
                target[row, x] = source[x, row] if transposed else source[row, x]


def render(surface: Surface, lights: ArrayLike, cast_shadows: bool = True) -> np.ndarray:
    """Eq. 1, max(albedo * normal . light, 0), as (K, H, W). A light's length is its strength."""
    vectors = as_lights(lights).reshape(-1, 3)
    out = np.empty((len(vectors), *surface.albedo.shape), np.float32)

    def store(chunks: Chunks, transposed: bool) -> None:
        for indices, images in chunks:
            _store(images, indices, transposed, out)

    _in_chunks(surface, vectors, cast_shadows, store)
    return out


def render_sums(
    surface: Surface, lights: ArrayLike, weights: ArrayLike, cast_shadows: bool = True
) -> np.ndarray:
    """Eq. 2: weighted sums (M, H, W) of the images under K lights, never holding them all. Weights are (M, K)."""
    vectors = as_lights(lights).reshape(-1, 3)
    mix = np.atleast_2d(np.asarray(weights, np.float32))
    if mix.shape[1] != len(vectors) or not len(vectors):
        raise ValueError(f"{mix.shape[1]} weights do not match {len(vectors)} lights")
    rows, columns = surface.albedo.shape

    def add_up(chunks: Chunks, transposed: bool) -> np.ndarray:
        total = np.zeros((len(mix), rows * columns), np.float32)
        for indices, images in chunks:
            total += mix[:, indices] @ images.reshape(len(images), -1)
        return (
            total.reshape(-1, columns, rows).swapaxes(1, 2)
            if transposed
            else total.reshape(-1, rows, columns)
        )

    return np.ascontiguousarray(np.sum(_in_chunks(surface, vectors, cast_shadows, add_up), axis=0))


def ray_products(surface: Surface, lights: np.ndarray, images: np.ndarray) -> np.ndarray:
    """Inner products (K, M) of each light's unit-length image with M images. A black image gives zeros."""
    out = np.empty((len(lights), len(images)))

    def multiply(chunks: Chunks, transposed: bool) -> None:
        others = (
            (images.swapaxes(1, 2) if transposed else images)
            .reshape(len(images), -1)
            .astype(np.float32)
        )
        for indices, rendered in chunks:
            rays = rendered.reshape(len(rendered), -1)
            out[indices] = (rays @ others.T) / np.sqrt(np.maximum(np.vecdot(rays, rays), 1e-30))[
                :, None
            ]

    _in_chunks(surface, lights, True, multiply)
    return out
