"""One pass of a model over the photographs and their relit copies, a few of them at a time.

Photographs are relit on all cores, or on the cluster. A plain function is then called on the
caller's thread, where settings such as `torch.no_grad()` hold.
"""

import itertools
import math
import os
import tempfile
import zlib
from collections.abc import Callable, Generator, Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..core.arrays import require_light, samples
from ..lab.batches import Attempt, attempts
from ..portraits.finding.verification import NoFaceError, PoseRangeError
from .images import opened
from .inputs import Named, snapshot
from .models import Embed, InProcesses, ModelError, Vector, embed_all

Relight = Callable[[Any], Iterable[Any]]  # an image under each lamp in turn
_PIXELS_AHEAD = 2**22  # of a photograph's relit copies: more are made only as the model takes them


class _Unlit(NamedTuple):
    """A photograph that is never the second of a pair, or None for one that no pair names."""

    photo: Any


class Reading(NamedTuple):
    vectors: Iterable[Vector] = ()  # of the photograph itself, and then under each lamp
    error: str = ""  # why it was not relit
    checksum: int = 0  # of its pixels


def readings(
    embed: Embed, relight: Relight, lamps: int, photos: Iterable[Named], pairs: np.ndarray | None
) -> Generator[Attempt[Reading], None, None]:
    """What each photograph gives. The model may not run until its `vectors` are gone through."""
    caller = os.getpid()

    def read(name: str, photo: Any) -> Reading:
        if (unlit := isinstance(photo, _Unlit)) and (photo := photo.photo) is None:
            return Reading()
        pixels, error = require_light(samples(image := opened(photo))), ""
        try:
            relit = () if unlit else relight(image)
        except (NoFaceError, PoseRangeError) as reason:
            relit, error = (), str(reason)
        if math.prod(pixels.shape[:2]) * lamps <= _PIXELS_AHEAD:
            relit = tuple(relit)
        vectors = _vectors(embed, itertools.chain([snapshot(image)], relit), name, bool(error))
        elsewhere = isinstance(embed, InProcesses) or os.getpid() != caller
        return Reading(list(vectors) if elsewhere else vectors, error, zlib.crc32(pixels.tobytes()))

    needed = photos if pairs is None else _as_needed(photos, pairs)
    yield from attempts(read, needed, fatal=(ModelError,))


def _as_needed(photos: Iterable[Named], pairs: np.ndarray) -> Iterator[Named]:
    firsts, seconds = set(pairs[:, 0]), set(pairs[:, 1])
    for index, (name, photo) in enumerate(photos):
        yield name, photo if index in seconds else _Unlit(photo if index in firsts else None)


def _vectors(embed: Embed, images: Iterable[Any], name: str, faceless: bool) -> Iterator[Vector]:
    """A picture that we cannot relight may still be enrolled, or may be too much for the model."""
    try:
        yield from embed_all(embed, images, name)
    except ModelError:
        if not faceless:
            raise


def stored(done: Iterable[Attempt[Reading]], lamps: int) -> tuple[np.ndarray, pd.DataFrame]:
    """Embeddings (photographs, 1 + lamps, D), with NaN for none, mapped from a temporary file.

    Each photograph also has a row of `file`, `enrolled`, `relit`, `error` and `checksum`.
    """
    rows, blank = list[tuple[Any, ...]](), np.empty(0)
    with tempfile.TemporaryFile() as file:
        for name, reading, failure in done:
            lazy, error, checksum = reading or Reading(error=failure)
            vectors = list(lazy)
            if not blank.size and (found := [one for one in vectors if one is not None]):
                kind = np.result_type(found[0], np.float32)
                blank = np.full((1 + lamps, len(found[0])), np.nan, kind)
                file.writelines([blank.tobytes()] * len(rows))  # of the photographs before this
            file.write(_filled(blank, vectors, name).tobytes())
            enrolled = bool(vectors) and vectors[0] is not None
            error = error or ("the model finds no face" if vectors and not enrolled else "")
            rows.append((name, enrolled, len(vectors) > 1, error, checksum))
        table = pd.DataFrame(rows, columns=["file", "enrolled", "relit", "error", "checksum"])
        if not (table.enrolled.any() and table.relit.any()):
            reasons = (f"no photograph could be used; {row[0]}: {row[3]}" for row in rows if row[3])
            raise ValueError(next(reasons, "there are no photographs"))
        return np.asarray(np.memmap(file, blank.dtype, shape=(len(rows), *blank.shape))), table


def _filled(blank: np.ndarray, vectors: list[Vector], name: str) -> np.ndarray:
    block = blank.copy()
    for row, vector in zip(block, vectors):
        if vector is not None and len(vector) != len(row):
            raise ModelError(f"vectors differ in length, {len(row)} and {len(vector)}, at {name}")
        row[:] = np.nan if vector is None else vector
    return block
