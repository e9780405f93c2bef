"""The one runner of work on many photographs, where no photograph's failure stops the rest."""

import functools
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any, Generic, NamedTuple, TypeVar

from PIL import Image

from ..core.memory import reserved
from ..core.parallel import stream
from ..data.images import pixel_count
from ..portraits.finding.models import ModelsMissingError
from .errors import explain

Value = TypeVar("Value")

# The peak of editing a photograph. The second term is for deep files, which are large.
_BYTES_A_PIXEL, _FILE_COPIES = 20, 4


class Attempt(NamedTuple, Generic[Value]):
    """What one photograph gave: a value, or the reason why there is none."""

    name: str
    value: Value | None
    error: str = ""


def _memory_for(photo: object) -> int:
    if not isinstance(photo, Path):
        return 0
    try:
        return _BYTES_A_PIXEL * pixel_count(photo) + _FILE_COPIES * photo.stat().st_size
    except (ValueError, OSError):  # reading it will give the reason
        return 0


def _attempt(
    work: Callable[[str, Any], Value],
    fatal: tuple[type[Exception], ...],
    pixel_limit: int | None,
    item: tuple[str, Any],
) -> Attempt[Value]:
    name, photo = item
    Image.MAX_IMAGE_PIXELS = pixel_limit  # a cluster's worker takes the caller's
    try:
        with reserved(_memory_for(photo)):
            return Attempt(name, work(name, photo))
    except fatal:
        raise
    except Exception as error:
        return Attempt(name, None, explain(error))


def attempts(
    work: Callable[[str, Any], Value],
    photos: Iterable[tuple[str, Any]],
    progress: str | None = None,
    fatal: tuple[type[Exception], ...] = (),
    in_order: bool = True,
) -> Iterator[Attempt[Value]]:
    """`work(name, photo)` on all cores or on the cluster. Files take turns if memory is short.

    Errors of the `fatal` kinds are no photograph's fault, and end the batch.
    """
    fatal = (ModelsMissingError, *fatal)
    attempt = functools.partial(_attempt, work, fatal, Image.MAX_IMAGE_PIXELS)
    return stream(attempt, photos, progress, in_order=in_order)
