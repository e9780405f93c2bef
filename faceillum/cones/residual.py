"""The lights whose images leave the least of the cone unexplained (notebook 04).

A ray is kept as its coordinates r along the cone's principal axes, whose energies form the diagonal
matrix E. What it has beyond those axes, of squared length b, counts as a direction of its own. If M
is the matrix that takes out the chosen rays' span, one more ray explains a further

    r'MEMr / (r'Mr + b).

Adding or removing a ray changes M by one outer product, so a step is a few products with a vector,
and nothing is factorised.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy import linalg

from ..core.directions import hemisphere
from ..core.filters import unit_rows
from ..core.parallel import each
from ..shading.rendering import ray_products, render
from ..shading.surfaces import Surface

_LEAST_AXES, _AXES_PER_LIGHT = 48, 2  # with fewer, the search fits what is dropped
_PIXELS = 96 * 84  # half the crop's size, which is enough to find the axes
_LEAST_BEYOND = 1e-4  # the least b that float32 images can tell from 0
_STARTS = 8  # swaps stop at a local optimum, so several first lights are tried
_WORTH_A_SWAP = 5e-4  # of what is still missed


def least_residual(faces: list[Surface], lights: np.ndarray, n: int) -> list[int]:
    """Indices of up to n lights, most frontal first: add the best each time, then swap."""
    _, distinct = np.unique(lights.round(6), axis=0, return_index=True)
    distinct.sort()
    axes = max(_LEAST_AXES, _AXES_PER_LIGHT * n)
    models = each(lambda face: _principal_coordinates(face, lights[distinct], axes), faces)
    rays, energies = map(np.array, zip(*models))
    lit = rays.any(axis=(0, 2))
    usable = distinct[lit]
    if len(usable) > n:
        usable = usable[best_rays(rays[:, lit], energies, n)]
    return sorted(usable, key=lambda index: -lights[index, 2])


def best_rays(rays: np.ndarray, energies: np.ndarray, n: int) -> list[int]:
    """The n of K rays (F, K, axes) that leave the least of F cones' energies (F, axes)."""
    empty = _Span.empty(rays, energies)
    starts = np.unique(np.linspace(0, rays.shape[1] - 1, _STARTS).astype(int))
    spans = (_descend(empty.toggled(start), n) for start in starts)
    return list(min(spans, key=lambda span: span.missed).chosen)


def _principal_coordinates(
    face: Surface, lights: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """The lights' unit rays along the cone's principal axes, and its share of energy along each."""
    shrink = min(1.0, (_PIXELS / face.height.size) ** 0.5)
    face = face.resized(tuple(round(size * shrink) for size in face.height.shape))
    cone = unit_rows(render(face, hemisphere()))
    strongest = (max(len(cone) - count, 0), len(cone) - 1)
    energies, mixes = linalg.eigh(cone @ cone.T, subset_by_index=strongest)
    energies = np.maximum(energies, 1e-5 * energies[-1])  # a flat face has only one true axis
    axes = ((mixes / np.sqrt(energies)).T @ cone).reshape(-1, *face.height.shape)
    return ray_products(face, lights, axes), energies / len(cone)


@dataclass(frozen=True)
class _Span:
    """Some chosen rays of F faces, and what each of K candidates would add to them."""

    rays: np.ndarray  # r, (F, K, axes)
    energies: np.ndarray  # E, (F, axes)
    beyond: np.ndarray  # b, (F, K)
    remover: np.ndarray  # M, (F, axes, axes)
    apart: np.ndarray  # r'Mr, (F, K)
    explained: np.ndarray  # r'MEMr, (F, K)
    missed: float  # the share of the cone that is left, summed over the faces
    chosen: tuple[int, ...] = ()

    @classmethod
    def empty(cls, rays: np.ndarray, energies: np.ndarray) -> Self:
        lengths = np.vecdot(rays, rays)
        beyond = np.maximum(1 - lengths, 0) + _LEAST_BEYOND
        identities = np.tile(np.eye(rays.shape[2]), (len(rays), 1, 1))
        explained = np.einsum("fka,fka,fa->fk", rays, rays, energies)
        return cls(rays, energies, beyond, identities, lengths, explained, len(rays))

    def gains(self) -> np.ndarray:
        """How much less would be missed with each candidate."""
        gains = np.sum(self.explained / (self.apart + self.beyond), axis=0)
        gains[list(self.chosen)] = -np.inf
        return gains

    def toggled(self, ray: int) -> Self:
        """The span with this ray added or, if it is chosen, removed (Sherman and Morrison)."""
        leaves = ray in self.chosen
        sign = -1 if leaves else 1
        axis = _times(self.remover, self.rays[:, ray])
        weight = 1 / (self.apart[:, [ray]] + sign * self.beyond[:, [ray]])
        energy = np.sum(self.energies * axis**2, axis=1, keepdims=True)
        along = _times(self.rays, axis)
        overlap = _times(self.rays, _times(self.remover, self.energies * axis))
        return replace(
            self,
            remover=self.remover - (weight * axis)[:, :, None] * axis[:, None, :],
            apart=self.apart - weight * along**2,
            explained=self.explained - weight * along * (2 * overlap - weight * along * energy),
            missed=self.missed - float(np.sum(weight * energy)),
            chosen=tuple(one for one in self.chosen if one != ray) + (() if leaves else (ray,)),
        )


def _times(matrices: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return (matrices @ vectors[..., None])[..., 0]


def _descend(span: _Span, n: int) -> _Span:
    """Fill the span to n rays, then replace each in turn by the best other, until none helps."""
    while len(span.chosen) < n:
        span = span.toggled(int(span.gains().argmax()))
    unchanged = 0
    while unchanged < n:
        ray = span.chosen[unchanged]
        without = span.toggled(ray)
        gains = without.gains()
        if gains.max() - gains[ray] > _WORTH_A_SWAP * max(span.missed, _LEAST_BEYOND):
            # Those that have just been tried go to the back of the queue.
            queue = without.chosen[unchanged:] + without.chosen[:unchanged]
            span = replace(without, chosen=queue).toggled(int(gains.argmax()))
            unchanged = 0
        else:
            unchanged += 1
    return span
