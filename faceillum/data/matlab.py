"""Face sets packed in MATLAB files, of any version."""

import math
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse
from scipy.ndimage import gaussian_filter

from ..core.arrays import samples
from .people import as_name

_VARIABLES = (("fea", "gnd"), ("X", "Y"))  # images, and their people
_MOST_ELONGATED = 2  # a face's longer side over its shorter
_CLEARLY = 0.7  # a difference is clearly smaller than another below this ratio
_CLEARLY_MORE_SYMMETRIC = 0.3
_SAMPLE = 200  # images that suffice to find their shape


def read_mat(file: Path, max_pixels: int) -> tuple[np.ndarray, list[str]]:
    """Images (N, H, W) in the file's own type and range, and their people."""
    import pymatreader

    try:
        with warnings.catch_warnings(action="ignore"):
            content = pymatreader.read_mat(file, variable_names=list(sum(_VARIABLES, ())))
    except Exception as error:  # SciPy and HDF5 each have errors of their own
        raise ValueError(f"{file.name} is not a readable MATLAB file: {error}") from None
    try:
        pairs = [pair for pair in _VARIABLES if set(pair) <= set(content)]
        if len(pairs) != 1:
            raise ValueError(
                "it must hold either fea and gnd, or X and Y: images, and their people"
            )
        pixels, people = content[pairs[0][0]], _people(content[pairs[0][1]])
        if math.prod(np.shape(pixels)) > max_pixels:
            raise ValueError(f"it is over the limit of {max_pixels // 10**6} million pixels")
        dense = pixels.toarray() if scipy.sparse.issparse(pixels) else np.atleast_2d(pixels)
        return _images(dense, len(people)), people
    except ValueError as error:
        raise ValueError(f"{file.name}: {error}") from None


def _people(labels: Any) -> list[str]:
    labels = np.ravel(labels.toarray() if scipy.sparse.issparse(labels) else labels)
    if labels.dtype.kind == "U":
        return [as_name(label) for label in labels]
    if labels.dtype.kind not in "buif" or not np.isfinite(labels).all():
        raise ValueError("its labels must be a number or a name for every image, and no NaN")
    return [f"{label:.15g}" for label in labels]


def _images(pixels: np.ndarray, count: int) -> np.ndarray:
    if pixels.ndim not in (2, 3) or count not in (pixels.shape[0], pixels.shape[-1]):
        raise ValueError(f"pixels of shape {pixels.shape} are not {count} images, one a label")
    if pixels.ndim == 3 and len(pixels) == pixels.shape[-1]:
        raise ValueError(
            f"the images of shape {pixels.shape} could lie along the first axis or the last; "
            "save an image a row"
        )
    if len(pixels) != count:
        pixels = np.moveaxis(pixels, -1, 0)
    rows = samples(pixels.reshape(count, -1))
    if pixels.ndim == 3:
        return rows.reshape(pixels.shape)
    sample = rows[:: 1 + count // _SAMPLE].astype(np.float32)
    images = rows.reshape(count, -1, _column_length(sample))
    # Images are column-major, unless their mean would then clearly be a face on its side.
    mean = images.mean(axis=0, dtype=float)
    stored_by_row = _symmetry(mean) > max(_symmetry(mean.T), 0) + _CLEARLY_MORE_SYMMETRIC
    return images if stored_by_row else images.swapaxes(1, 2)


def _symmetry(face: np.ndarray) -> float:
    """The correlation of a face's features, without its broad shading, with their mirror image."""
    features = face - gaussian_filter(face, len(face) / 12)
    return float((features * features[:, ::-1]).sum() / ((features**2).sum() + 1e-30))


def _column_length(rows: np.ndarray) -> int:
    """The files do not say. It is the step at which a pixel meets its neighbour again."""
    size = rows.shape[1]

    def difference(step: int) -> float:
        return float(np.abs(rows[:, step:] - rows[:, :-step]).mean())

    shortest, longest = math.sqrt(size / _MOST_ELONGATED), math.sqrt(size * _MOST_ELONGATED)
    lengths = [n for n in range(max(2, math.ceil(shortest)), int(longest) + 1) if size % n == 0]
    for length in sorted(lengths, key=difference)[:1]:
        if difference(length) < _CLEARLY * difference(length + length // 2):
            return length
    if math.isqrt(size) ** 2 == size:
        return math.isqrt(size)
    raise ValueError(f"its rows of {size} values do not fold into images; save an (H, W, N) array")
