"""One pass of a model over a user's photographs, which holds only a few of them at a time."""

import contextlib
import itertools
import os
import pickle
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Sized
from typing import IO, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from ..core.parallel import stream, with_bar
from ..data.folders import list_photos
from ..portraits.finding.models import ModelsMissingError
from .models import ModelError, Vectors
from .rates import Tally, stacked
from .trials import Pairs, Trials

Photos = str | os.PathLike | Iterable[Any] | Mapping[str, Any]
_AT_ONCE = 32  # images that are drawn from a generator


class Reading(NamedTuple):
    """One photograph's vectors, or why it has none. The first is of the photograph itself."""

    name: str
    vectors: Vectors
    error: str = ""


class Survey:
    """The readings of all the photographs, kept in a temporary file to be gone through again."""

    def __init__(self, file: IO[bytes], readings: Iterable[Reading]) -> None:
        self._file, self.names, self.errors, sizes = file, list[str](), list[str](), set[int]()
        for reading in readings:
            sizes |= {len(vector) for vector in reading.vectors if vector is not None}
            if len(sizes) > 1:
                raise ModelError(
                    f"the model's vectors differ in length, {sorted(sizes)}, at {reading.name}"
                )
            self.names.append(reading.name)
            self.errors.append(reading.error)
            pickle.dump(reading.vectors, file)
        if not self.names:
            raise ValueError("there are no photographs")
        if all(self.errors):
            raise ValueError(f"no photograph could be used; {self.names[0]}: {self.errors[0]}")
        self.size, self.usable = sizes.pop(), np.equal(self.errors, "")

    def __iter__(self) -> Iterator[tuple[int, Vectors]]:
        """Each usable photograph's number and vectors."""
        self._file.seek(0)
        for index, usable in enumerate(self.usable):
            vectors = pickle.load(self._file)
            if usable:
                yield index, vectors

    def tally(self, trials: Trials, templates: Sequence[int], probes: Sequence[int]) -> Tally:
        """Enrol some of each photograph's vectors, and compare others with everyone's."""
        gallery = np.full((len(self.names), len(templates), self.size), np.nan, np.float32)
        for index, vectors in self:
            gallery[index] = stacked([vectors[place] for place in templates], self.size)
        tally = Tally(gallery, self.usable, trials, len(probes))
        for index, vectors in self:
            tally.add(index, [vectors[place] for place in probes])
        return tally


@contextlib.contextmanager
def survey(
    read: Callable[[Any, str], Vectors],
    photos: Photos,
    people: ArrayLike | None,
    pairs: Pairs | None,
    label: str,
) -> Iterator[tuple[Survey, Trials | None]]:
    """`read(photo, name)` of each photograph, on all cores or the cluster, and who is who."""

    def attempt(named: tuple[str, Any]) -> Reading:
        name, photo = named
        try:
            vectors = read(photo, name)
        except (ModelError, ModelsMissingError):
            raise
        except (ValueError, FileNotFoundError, IsADirectoryError, PermissionError) as error:
            return Reading(name, [], str(error))
        return Reading(name, vectors, "the model finds no face" if vectors[0] is None else "")

    def trials(names: list[str]) -> Trials | None:
        return None if people is None and pairs is None else Trials(names, people, pairs)

    named = _named(photos)
    if isinstance(named, list):
        known = trials([name for name, _ in named])  # so that bad labels are refused at once
        readings: Iterable[Reading] = stream(attempt, named, label)
    else:
        parts = iter(lambda: list(itertools.islice(named, _AT_ONCE)), [])
        known, readings = None, itertools.chain.from_iterable(stream(attempt, one) for one in parts)
        readings = with_bar(readings, label, len(photos) if isinstance(photos, Sized) else 0)
    with tempfile.TemporaryFile() as file:
        done = Survey(file, readings)
        yield done, known or trials(done.names)


def _named(photos: Photos) -> list[tuple[str, Any]] | Iterator[tuple[str, Any]]:
    """Names and photographs: a list, unless the photographs are made one by one."""
    if isinstance(photos, str | os.PathLike):
        photos = list_photos(os.fspath(photos))
    if isinstance(photos, Mapping):
        return [(str(name), photo) for name, photo in photos.items()]
    shape: tuple[int, ...] = getattr(photos, "shape", ())
    if isinstance(photos, Image.Image) or len(shape) == 2 or len(shape) == 3 and shape[2] <= 4:
        raise ValueError("expected several photographs; put a single image in a list")
    named = (
        (os.fspath(photo) if isinstance(photo, str | os.PathLike) else f"photo {index}", photo)
        for index, photo in enumerate(photos)
    )
    return list(named) if isinstance(photos, list | tuple | np.ndarray) else named
