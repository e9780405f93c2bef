"""Learning how one person's photographs differ: between days, lights and cameras."""

from collections.abc import Sequence

import numpy as np
from sklearn.utils.extmath import randomized_svd

from ...core.directions import direction
from ...core.filters import blur
from ...core.parallel import each
from ...core.warps import sample
from ...data.faces import Faces
from ...shading.heads import head
from ...shading.rendering import render
from ...shading.surfaces import Surface
from ..augmentation import coarsen, log_uniform, reframed
from ..blocks import SHAPE, working_size
from ..signatures import PARTS, Signatures, edge_parts
from .networks import compact

_DIRECTIONS = 144  # more of them gain nothing
_COPIES, _HEADS = 8, 30  # spoilt copies of each photograph, and shapes that shade them
_SPOILT_WEIGHT = 2.5  # of the copies' differences, against those between real photographs
# Sharp photographs from one studio all differ from everyday ones in the same few ways, which would
# make strangers there look alike. These weigh their mean difference, and their spread.
_STUDIO_MEAN_WEIGHT, _STUDIO_WEIGHT = 3, 0.15
_FEWEST_PEOPLE = 50  # with several photographs each


def learn_signatures(faces: Faces, studio: Sequence[np.ndarray], seed: int = 0) -> Signatures:
    """Learn from aligned everyday photographs, several of each person, and a studio's."""
    _, person, counts = np.unique(faces.people, return_inverse=True, return_counts=True)
    if (repeated := np.count_nonzero(counts > 1)) < _FEWEST_PEOPLE:
        raise ValueError(
            f"fitting needs {_FEWEST_PEOPLE} people seen twice or more, not {repeated}"
        )
    shapes = [head(100 + number).resized(SHAPE) for number in range(_HEADS)]
    white = [Surface(np.ones(SHAPE), shape.normals, shape.height) for shape in shapes]

    def with_copies(index: int) -> np.ndarray:
        random, small = np.random.default_rng([seed, index]), working_size(faces.images[index])
        copies = [_spoilt(small, white[random.integers(_HEADS)], random) for _ in range(_COPIES)]
        return np.concatenate([edge_parts(one) for one in (small, *copies)])

    edges = np.array(each(with_copies, range(len(faces)), local=True))
    real = edges[:, 0]
    own_means = np.array([real[person == number].mean(0) for number in range(len(counts))])
    between_days = (real - own_means[person])[counts[person] > 1]
    spoilt = np.concatenate(edges[:, 1:] - edges[:, :1])
    posed = np.concatenate([edge_parts(working_size(face)) for face in studio]) - real.mean(0)
    coefficients = {}
    for index, name in enumerate(PARTS):
        spread = _scatter(between_days[:, index]) + _SPOILT_WEIGHT * _scatter(spoilt[:, index])
        spread += _STUDIO_MEAN_WEIGHT * _scatter(posed[:, index].mean(0, keepdims=True))
        spread += _STUDIO_WEIGHT * _scatter(posed[:, index])
        coefficients[f"{name}_mean"] = real[:, index].mean(0)
        coefficients[f"{name}_varying"] = compact(_damping(spread, seed))
    return Signatures(coefficients)


def _scatter(differences: np.ndarray) -> np.ndarray:
    return differences.T @ differences / len(differences)


def _damping(spread: np.ndarray, seed: int) -> np.ndarray:
    """Columns V such that I - VV' whitens the largest variances down to the level of the rest."""
    directions, variances, _ = randomized_svd(spread, _DIRECTIONS, random_state=seed)
    variances += np.trace(spread) / len(spread)
    return directions * np.sqrt(1 - np.sqrt(variances[-1] / variances))


def _spoilt(small: np.ndarray, shape: Surface, random: np.random.Generator) -> np.ndarray:
    """A face under a harsh lamp, loosely aligned, noisy, and half of the time tiny."""
    lamp = direction(*random.uniform([-90, -35], [90, 50]))
    shading = blur(render(shape, lamp)[0], random.uniform(0.5, 1.5))
    lit = small * (shading + log_uniform(0.01, 0.22, random)) ** random.uniform(0.6, 1.1)
    moved = sample(lit / lit.max(), reframed(SHAPE, random.normal(0, 1.5), random))
    rows = 32 if random.random() < 0.5 else SHAPE[0]
    return coarsen(moved, rows, random.uniform(0, 0.01), random)
