"""What the learnt methods share: ridge regression, and coefficients that are shipped or refitted."""

import functools
from pathlib import Path
from typing import ClassVar

import numpy as np
from scipy import linalg

SHIPPED = Path(__file__).parents[1] / "coefficients"

Coefficients = dict[str, np.ndarray]


def read_coefficients(path: str | Path) -> Coefficients:
    with np.load(path) as stored:
        return {name: values.astype(np.float32) for name, values in stored.items()}


_read_once = functools.cache(read_coefficients)


def ridge(features: np.ndarray, targets: np.ndarray, penalty: float) -> np.ndarray:
    """Weights (D + 1, T) that minimise the mean squared error plus `penalty` times their squares."""
    centre, middle = features.mean(0), targets.mean(0)
    centred = features - centre
    gram = (centred.T @ centred).astype(float) + penalty * len(features) * np.eye(len(centre))
    weights = linalg.solve(
        gram, centred.T @ (targets - middle).astype(features.dtype), assume_a="pos"
    )
    return np.vstack([weights, middle - centre @ weights]).astype(np.float32)


def predict(weights: np.ndarray, features: np.ndarray) -> np.ndarray:
    outputs = features @ weights[:-1]
    outputs += weights[-1]
    return outputs


def compact(values: np.ndarray) -> np.ndarray:
    """Each column rounded to about 64 levels, which half precision holds exactly and zip packs well."""
    step = 2 ** np.round(np.log2(np.abs(values).max(0) / 32 + 1e-7))
    return (np.round(values / step) * step + 0).astype(np.float32, order="C")


def _squared_distances(points: np.ndarray, centres: np.ndarray) -> np.ndarray:
    return np.vecdot(points, points)[:, None] + np.vecdot(centres, centres) - 2 * points @ centres.T


def fit_network(
    features: np.ndarray,
    targets: np.ndarray,
    axes: int,
    centres: int,
    sharpness: float,
    penalty: float,
    seed: int = 0,
) -> Coefficients:
    """Eq. 6 at scale: Gaussians on k-means centres in principal coordinates, weighted by kernel ridge.

    Each Gaussian falls to exp(-sharpness) at the typical distance between two examples.
    """
    from sklearn.cluster import KMeans
    from sklearn.utils.extmath import randomized_svd

    mean = features.mean(0)
    directions = compact(randomized_svd(features - mean, axes, n_iter=2, random_state=seed)[2].T)
    points = (features - mean) @ directions
    clusters = KMeans(
        min(centres, len(points) // 3), init="random", n_init=1, max_iter=3, random_state=seed
    )
    middles = compact(clusters.fit(points).cluster_centers_)
    rate = np.float32(sharpness / (2 * points.var(0).sum()))
    energies, modes = np.linalg.eigh(
        np.exp(-rate * _squared_distances(*[middles.astype(float)] * 2))
    )
    whitening = (modes / np.sqrt(np.maximum(energies, 0) + 1e-4)).astype(np.float32)
    weights = ridge(
        np.exp(-rate * _squared_distances(points, middles)) @ whitening, targets, penalty
    )
    weights = np.vstack([whitening @ weights[:-1], weights[-1]])
    return {
        "mean": mean,
        "axes": directions,
        "centres": middles,
        "rate": np.array(rate),
        "weights": weights,
    }


def run_network(coefficients: Coefficients, features: np.ndarray, prefix: str = "") -> np.ndarray:
    mean, axes, centres, rate, weights = (
        coefficients[prefix + name] for name in ("mean", "axes", "centres", "rate", "weights")
    )
    return predict(weights, np.exp(-rate * _squared_distances((features - mean) @ axes, centres)))
