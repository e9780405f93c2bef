"""What the learnt methods share: small networks, and coefficients that are shipped or refitted."""

import functools
import zipfile
from pathlib import Path
from typing import ClassVar, Self

import numpy as np

SHIPPED = Path(__file__).parents[1] / "coefficients"

Coefficients = dict[str, np.ndarray]


def read_coefficients(path: str | Path) -> Coefficients:
    with np.load(path) as stored:
        return {name: values.astype(np.float32) for name, values in stored.items()}


@functools.cache
def shipped(file: str) -> Coefficients:
    return read_coefficients(SHIPPED / file)


def run_network(coefficients: Coefficients, inputs: np.ndarray) -> np.ndarray:
    """Rectified layers "layer0", "layer1", ... and a linear last one. A last row is the biases."""
    layers = [coefficients[name] for name in sorted(coefficients) if name.startswith("layer")]
    values = inputs
    for layer in layers:
        values = values @ layer[:-1]
        values += layer[-1]
        if layer is not layers[-1]:
            np.maximum(values, 0, out=values)
    return values


class Learned:
    """A method that starts with the shipped coefficients. `fit` and `load` give it others."""

    file: ClassVar[str]

    def __init__(self, coefficients: Coefficients | None = None) -> None:
        self._coefficients = coefficients

    @property
    def coefficients(self) -> Coefficients:
        return shipped(self.file) if self._coefficients is None else self._coefficients

    @classmethod
    def load(cls, path: str | Path) -> Self:
        """The method with the coefficients that `save` or `faceillum refit` wrote to a file."""
        file = Path(path).expanduser()
        refusal = f"{file} does not hold a {cls.__name__}'s coefficients, as {cls.file} does"
        try:
            coefficients = read_coefficients(file)
        except (ValueError, TypeError, EOFError, IsADirectoryError, zipfile.BadZipFile) as error:
            raise ValueError(refusal) from error
        needed = _sizes(shipped(cls.file))
        if not needed.items() <= _sizes(coefficients).items():
            raise ValueError(refusal)
        return cls({name: coefficients[name] for name in needed})

    def save(self, path: str | Path) -> None:
        """Write the coefficients, in half precision wherever that loses nothing."""
        packed = {}
        for name, values in self.coefficients.items():
            half = values.astype(np.float16)
            packed[name] = half if np.array_equal(half, values) else values
        with Path(path).expanduser().open("wb") as file:  # given a name, NumPy would add to it
            np.savez_compressed(file, allow_pickle=False, **packed)


def _sizes(coefficients: Coefficients) -> dict[str, tuple[int, ...]]:
    return {name: values.shape for name, values in coefficients.items()}
