"""Choosing the few lights whose images span a face's illumination cone (notebook 04)."""

from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import ArrayLike
from scipy import linalg

from ..core.directions import hemisphere, unit
from ..core.filters import unit_rows
from ..core.parallel import each
from ..shading.harmonics import harmonic_images
from ..shading.rendering import ray_products, render
from ..shading.surfaces import Surface
from .distances import Cone
from .volumes import objective

_AXES = 48  # the cone's principal axes that the residual method keeps
_STARTS = 8
_COARSE_PIXELS = 96 * 84
_INDEPENDENT = 1e-4  # least squared distance from a span that float32 images can tell from zero


def choose_lights(
    surfaces: Surface | Iterable[Surface] | Mapping[str, Surface],
    n: int = 9,
    candidates: ArrayLike | None = None,
    method: str = "residual",
) -> np.ndarray:
    """The best n of the candidate lights (592 in front by default) for one or more faces, (n, 3).

    "residual" minimises the mean squared distance of the cone's unit rays to the subspace.
    "volume" is the paper's greedy search of Eq. 19 (9PL'), and "9pl" its authors' earlier rule.
    """
    surfaces = surfaces.values() if isinstance(surfaces, Mapping) else surfaces
    faces = [surfaces] if isinstance(surfaces, Surface) else list(surfaces)
    lights = hemisphere() if candidates is None else unit(candidates).reshape(-1, 3)
    if method not in ("residual", "volume", "9pl"):
        raise ValueError(f"method must be 'residual', 'volume' or '9pl', not {method!r}")
    if not faces or not all(isinstance(face, Surface) and face.albedo.any() for face in faces):
        raise ValueError("choose_lights needs at least one Surface, and none that is all black")
    if not 1 <= n <= len(lights):
        raise ValueError(f"cannot choose {n} lights among {len(lights)} candidates")
    return (
        least_residual(faces, lights, [n])[n]
        if method == "residual"
        else lights[_greedy(faces, lights, n, method)]
    )


def cone_residuals(surface: Surface, choices: Iterable[ArrayLike]) -> np.ndarray:
    """For each choice of lights, the mean squared distance of the 592 unit rays to the span of its images."""
    bases = [_basis_images(render(surface, lights)) for lights in choices]
    explained = np.mean(ray_products(surface, hemisphere(), np.concatenate(bases)) ** 2, axis=0)
    return 1 - np.array(
        [part.sum() for part in np.split(explained, np.cumsum([len(one) for one in bases])[:-1])]
    )


def _coarse(face: Surface) -> Surface:
    """The face at no more than half the crop's size, which is enough for its principal axes."""
    shrink = min(1.0, (_COARSE_PIXELS / face.height.size) ** 0.5)
    return face.resized(tuple(round(size * shrink) for size in face.height.shape))


def _basis_images(images: np.ndarray) -> np.ndarray:
    return Cone(images).basis.reshape(-1, *images.shape[1:])


def _best(scores: np.ndarray) -> int:
    if scores.max() == -np.inf:
        raise ValueError(
            "too few candidates give independent images: some repeat or leave the face black"
        )
    return int(scores.argmax())


def _greedy(faces: list[Surface], lights: np.ndarray, n: int, method: str) -> list[int]:
    """Add one ray at a time, by the mean logarithm of the criterion over the faces."""

    def in_harmonic_plane(face: Surface) -> np.ndarray:
        return ray_products(face, lights, _basis_images(harmonic_images(face)))

    def scores(face: Surface, inside: np.ndarray, with_chosen: list[np.ndarray]) -> np.ndarray:
        length = np.vecdot(inside, inside)
        apart, apart_inside, volume, projected = (length > 0) * 1.0, length, 1.0, 1.0
        if chosen:
            newest = render(face, lights[chosen[-1]])
            with_chosen.append(ray_products(face, lights, unit_rows(newest).reshape(newest.shape)))
            # A volume grows by the new ray's distance from the span of the others.
            products = np.hstack(with_chosen)
            factor = np.linalg.cholesky(products[chosen])
            apart = apart - np.sum(np.linalg.solve(factor, products.T) ** 2, axis=0)
            axes, triangle = np.linalg.qr(inside[chosen].T)
            apart_inside = np.maximum(length - np.sum((inside @ axes) ** 2, axis=1), 0)
            volume, projected = np.prod(np.diag(factor)), abs(np.prod(np.diag(triangle)))
        usable, apart = apart > _INDEPENDENT, np.maximum(apart, _INDEPENDENT)
        apart_inside = np.minimum(
            apart_inside, apart
        )  # projecting never adds distance; rounding can
        if method == "volume":
            criterion = objective(volume * np.sqrt(apart), projected * np.sqrt(apart_inside))
        else:
            criterion = np.sqrt(apart / np.maximum(1 - length, _INDEPENDENT))
        return np.where(usable, np.log(criterion), -np.inf)

    states: list[tuple] = [
        (face, inside, []) for face, inside in zip(faces, each(in_harmonic_plane, faces))
    ]
    chosen: list[int] = []
    for _ in range(n):
        chosen.append(_best(np.sum(each(lambda state: scores(*state), states, local=True), axis=0)))
    return chosen


def _principal_coordinates(face: Surface, lights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The candidates' unit rays along the cone's principal axes, and the cone's energy along each axis."""
    face = _coarse(face)
    rays = unit_rows(render(face, hemisphere()))
    energies, mixes = linalg.eigh(rays @ rays.T, subset_by_index=(len(rays) - _AXES, len(rays) - 1))
    energies = np.maximum(energies, 1e-5 * energies[-1])
    axes = ((mixes / np.sqrt(energies)).T @ rays).reshape(-1, *face.height.shape)
    return ray_products(face, lights, axes).astype(np.float32), energies


def least_residual(
    faces: list[Surface], lights: np.ndarray, counts: Iterable[int]
) -> dict[int, np.ndarray]:
    """The best lights for each count: add the one that explains most of what is left, then swap until none helps."""
    models = each(lambda face: _principal_coordinates(face, lights), faces)

    def gains(chosen: list[int]) -> np.ndarray:
        total = np.zeros(len(lights))
        for rays, energies in models:
            # What a ray has beyond the kept axes counts as a direction of its own.
            gram = rays[chosen].astype(float) @ rays[chosen].T
            np.fill_diagonal(gram, 1 + _INDEPENDENT)
            axes = np.linalg.solve(np.linalg.cholesky(gram), rays[chosen]).astype(np.float32)
            along = rays @ axes.T
            apart = np.maximum(1 - np.vecdot(along, along), _INDEPENDENT)
            total += (rays - along @ axes) ** 2 @ energies / apart
        repeats = (lights @ lights[chosen].T > 1 - 1e-9).any(axis=1)
        return np.where(repeats | (total == 0), -np.inf, total)

    def descend(chosen: list[int], n: int) -> tuple[float, list[int]]:
        while len(chosen) < n:
            chosen.append(_best(gains(chosen)))
        unchanged = 0
        while unchanged < n:
            oldest = chosen.pop(0)
            scores = gains(chosen)
            better = scores.max() > scores[oldest] * 1.001
            chosen.append(int(scores.argmax()) if better else oldest)
            unchanged = 0 if better else unchanged + 1
        return sum(gains(chosen[:count])[chosen[count]] for count in range(n)), chosen

    # Swaps stop at a local optimum, so start from several lights spread over the candidates.
    starts = np.unique(np.linspace(0, len(lights) - 1, _STARTS).astype(int))
    best = {n: max(descend([start], n) for start in starts)[1] for n in counts}
    return {
        n: lights[sorted(chosen, key=lambda index: -lights[index, 2])] for n, chosen in best.items()
    }
