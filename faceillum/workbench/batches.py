"""Folders of photographs, streamed: each file is opened once, and no failure stops the rest."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from ..core.parallel import stream
from ..data.images import ImageFile, open_image
from ..lab.errors import explain
from ..portraits.finding.models import ModelsMissingError

Photos = dict[str, Path]  # keyed by the name that tables show, as from `Run.photos`
Row = dict[str, Any]


class Copy(NamedTuple):
    """A finished copy that waits in a scratch file to take its name under `out`."""

    name: str
    file: Path
    origin: str


@dataclass
class Result:
    """What one photograph gave. It holds no large array, so that a batch's memory stays flat."""

    rows: list[Row]
    copies: list[Copy] = field(default_factory=list)
    cards: list[bytes] = field(default_factory=list)  # a small JPEG for each row, or none


def results(photos: Photos, work: Callable[[str, ImageFile], Result]) -> Iterator[Result]:
    """`work` on every photograph, in order, on all cores or on the cluster.

    Every row gets `file` and `error`.
    """

    def attempt(item: tuple[str, Path]) -> Result:
        name, path = item
        try:
            result = work(name, open_image(path))
        except ModelsMissingError:  # the machine's fault, and not this photograph's
            raise
        except Exception as error:
            result = Result([{"error": explain(error)}])
        result.rows = [{"file": name, "error": "", **row} for row in result.rows]
        return result

    return stream(attempt, photos.items(), "Photographs")
