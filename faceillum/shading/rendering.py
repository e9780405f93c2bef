"""Lambertian images of a height field under distant lights, with shadows (notebook 01).

`render` returns the images. `render_sums` and `ray_products` use them a few at a time, so that
thousands of lights need no more memory than a dozen.
"""

from collections.abc import Callable
from typing import TypeVar

import numba
import numpy as np
from numpy.typing import ArrayLike

from ..core.compiled import compiled
from ..core.directions import as_lights
from ..core.parallel import each
from .shadows import Sweep, plan_sweeps
from .surfaces import Surface

_PIXELS_PER_THREAD = 3_000_000  # less work than this is not worth a thread

Result = TypeVar("Result")


def render(surface: Surface, lights: ArrayLike, cast_shadows: bool = True) -> np.ndarray:
    """Images of a matte surface under distant lamps: max(albedo * normal . light, 0).

    Parameters
    ----------
    surface : Surface
        Its albedo, normals and heights, of H x W pixels.
    lights : (3,) or (K, 3) array
        Vectors toward the lamps, as from `direction`. A vector's length is the lamp's strength.
    cast_shadows : bool
        Whether the surface's heights block the light. Attached shadows are always there.

    Returns
    -------
    images : (K, H, W) float32 array
        One linear grey image for each lamp. Add them for several lamps at once.

    References
    ----------
    .. [1] Ho, Lee and Kriegman, "On Reducing the Complexity of Illumination Cones for Face
           Recognition", Eq. 1.

    Examples
    --------
    >>> import faceillum as fi
    >>> from faceillum.shading import head
    >>> frontal, side = fi.render(head(1), fi.direction([0, 70], 0))
    >>> side.shape
    (192, 168)
    >>> print(side[:, :84].mean() > 3 * side[:, 84:].mean())  # lit from the image's left
    True
    """
    vectors = as_lights(lights).reshape(-1, 3)
    out = np.empty((len(vectors), *surface.albedo.shape), np.float32)

    def store(sweep: Sweep) -> None:
        for indices, images in sweep.batches():
            _store(images, indices, sweep.transposed, out)

    _on_threads(store, surface, vectors, cast_shadows)
    return out


def render_sums(
    surface: Surface, lights: ArrayLike, weights: ArrayLike, cast_shadows: bool = True
) -> np.ndarray:
    """Eq. 2: M weighted sums (M, H, W) of the images under K lights. Weights are (M, K)."""
    vectors = as_lights(lights).reshape(-1, 3)
    mix = np.atleast_2d(np.asarray(weights, np.float32))
    if mix.shape[1] != len(vectors) or not len(vectors):
        raise ValueError(f"{mix.shape[1]} weights do not match {len(vectors)} lights")

    def add_up(sweep: Sweep) -> np.ndarray:
        total = np.zeros((len(mix), surface.albedo.size), np.float32)
        for indices, images in sweep.batches():
            total += mix[:, indices] @ images.reshape(len(images), -1)
        return sweep.oriented(total.reshape(-1, *images.shape[1:]))

    totals = _on_threads(add_up, surface, vectors, cast_shadows)
    return np.ascontiguousarray(np.sum(totals, axis=0))


def ray_products(surface: Surface, lights: np.ndarray, images: np.ndarray) -> np.ndarray:
    """Inner products (K, M) of each light's unit-length image with M images; 0 if it is black."""
    out = np.empty((len(lights), len(images)))

    def multiply(sweep: Sweep) -> None:
        others = sweep.oriented(images).reshape(len(images), -1).astype(np.float32)
        for indices, rendered in sweep.batches():
            rays = rendered.reshape(len(rendered), -1)
            lengths = np.sqrt(np.maximum(np.vecdot(rays, rays), 1e-30))
            out[indices] = rays @ others.T / lengths[:, None]

    _on_threads(multiply, surface, lights, cast_shadows=True)
    return out


def _on_threads(
    work: Callable[[Sweep], Result], surface: Surface, lights: np.ndarray, cast_shadows: bool
) -> list[Result]:
    """`work(sweep)` for each of the sweeps that together render these lights."""
    worthwhile = 1 + len(lights) * surface.albedo.size // _PIXELS_PER_THREAD
    threads = min(numba.config.NUMBA_NUM_THREADS, worthwhile)
    sweeps = plan_sweeps(surface, lights, cast_shadows, threads)
    return each(work, sweeps, local=True) if threads > 1 else [work(sweep) for sweep in sweeps]


@compiled()
def _store(images: np.ndarray, indices: np.ndarray, transposed: bool, out: np.ndarray) -> None:
    """`out[indices] = images`, upright: NumPy's own transposing copy takes longer than a render."""
    for k in range(len(indices)):
        source, target = images[k], out[indices[k]]
        for row in range(target.shape[0]):
            for x in range(target.shape[1]):
                target[row, x] = source[x, row] if transposed else source[row, x]
