"""Fitting the small networks of `learned.py`, and packing their weights."""

import numpy as np
from sklearn.neural_network import MLPRegressor

from ...core.directions import FRONTAL, angle_between, lighting_subsets
from ...core.parallel import single_threaded_blas
from ...data.faces import Faces
from ..learned import Coefficients

_FEWEST_LIGHTS = 20  # to tell directions apart, and to add up to room light
_PART = 8192  # examples between two looks at the weights
_TINY = 1e-6  # idle weights would decay into subnormal numbers, which are very slow


def require_enough(faces: Faces, people: int = 2) -> None:
    """Refuse photographs that are too few, or too alike in their light, to learn from."""
    if not isinstance(faces, Faces):
        raise ValueError("expected aligned faces with their lights, as from load_faces()")
    lights = faces.known_lights()
    if len(faces.names) < people:
        raise ValueError(f"fitting needs at least {people} people, not {len(faces.names)}")
    for name in faces.names:
        own = np.unique(lights[faces.people == name].round(3), axis=0)
        if len(own) < _FEWEST_LIGHTS or lighting_subsets(own).max() < 4:
            raise ValueError(
                f"fitting needs each person under at least {_FEWEST_LIGHTS} lights, some of them "
                f"over 55 degrees from the camera; {name} has {len(own)}, the farthest at "
                f"{angle_between(own, FRONTAL).max():.0f} degrees"
            )


def compact(values: np.ndarray) -> np.ndarray:
    """Each column rounded to about 64 levels, which half precision holds and zip packs well."""
    step = 2 ** np.round(np.log2(np.abs(values).max(0) / 32 + 1e-7))
    return (np.round(values / step) * step + 0).astype(np.float32, order="C")


def fit_network(
    inputs: np.ndarray, targets: np.ndarray, network: MLPRegressor, passes: int, averaged: int = 1
) -> Coefficients:
    """The layers of `network` after some passes over the examples.

    They are its mean weights along `averaged` more passes, which are steadier than its last ones.
    """
    random, trail = np.random.default_rng(network.random_state), []
    network.set_params(batch_size=min(network.batch_size, len(inputs)))
    parts = max(1, len(inputs) // _PART)
    with single_threaded_blas():
        for number in range(passes + averaged):
            for part in np.array_split(random.permutation(len(inputs)), parts):
                network.partial_fit(inputs[part], targets[part])
                for weights in network.coefs_:
                    weights[np.abs(weights) < _TINY] = _TINY
                if number >= passes:
                    trail.append(list(map(np.vstack, zip(network.coefs_, network.intercepts_))))
    layers = [np.array(history, np.float32).mean(0) for history in zip(*trail)]
    return {f"layer{number}": layer for number, layer in enumerate(layers)}
