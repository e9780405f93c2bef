"""Folders of photographs, streamed: each file is decoded once, and no failure stops the rest."""

import contextlib
import functools
import hashlib
import os
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ..core.memory import reserved
from ..core.parallel import stream, with_bar
from ..data.images import ImageFile, open_image, pixel_count
from ..lab.errors import explain
from ..lab.journal import Entry, Journal, Kind, digest_of, stamp_of
from ..lab.notebook import Run
from ..portraits.finding.models import ModelsMissingError

Photos = dict[str, Path]  # keyed by the name that tables show, as from `Run.photos`
Row = dict[str, Any]
Progress = Callable[[int, int], object]  # told how many photographs are done, and of how many

# The peak of editing a photograph. The second term is for deep files, which are large.
_BYTES_A_PIXEL, _FILE_COPIES = 20, 4


@dataclass
class Result:
    """What one photograph gave. It holds no large array, so that a batch's memory stays flat."""

    rows: list[Row]
    copies: dict[str, Path] = field(default_factory=dict)  # scratch files, by their names in `out`
    cards: list[bytes] = field(default_factory=list)  # a small JPEG for each row, or none
    is_final: bool = True  # False if another try might end differently


class CannotWrite(OSError):
    """The machine's fault, and not a photograph's: it stops the batch."""


Work = Callable[[str, ImageFile], Result]


def _memory_for(path: Path) -> int:
    try:
        return _BYTES_A_PIXEL * pixel_count(path) + _FILE_COPIES * path.stat().st_size
    except ValueError:  # `open_image` will give the reason
        return 0


def _attempt(work: Work, item: tuple[str, Path]) -> Result:
    name, path = item
    is_decoded = False
    try:
        with reserved(_memory_for(path)):
            file, is_decoded = open_image(path), True
            result = work(name, file)
            del file
    except (ModelsMissingError, CannotWrite):
        raise
    except Exception as error:
        is_final = is_decoded and isinstance(error, ValueError)
        result = Result([{"error": explain(error)}], is_final=is_final)
    result.rows = [{"file": name, "error": "", **row} for row in result.rows]
    return result


def results(photos: Photos, work: Work) -> Iterator[Result]:
    """`work` on every photograph, in order, on all cores or on the cluster.

    Every row gets `file` and `error`.
    """
    return stream(functools.partial(_attempt, work), photos.items(), "Photographs")


def _attempt_for_journal(work: Work, item: tuple[str, Path]) -> tuple[Entry, Result]:
    name, path = item
    stamp = stamp_of(path)
    result = _attempt(work, item)
    digest = digest_of(path) if result.is_final else ""
    digest = digest if stamp_of(path) == stamp else "changed while it was read"
    return Entry(name, stamp, digest, result.rows, list(result.copies)), result


@functools.cache
def _code_digest() -> str:
    """Another version of the package may give other results, which one batch must not mix."""
    files = sorted(Path(__file__).parents[1].rglob("*"))
    digests = [digest_of(file) for file in files if file.suffix in (".py", ".npz", ".tflite")]
    return hashlib.sha256("".join(digests).encode()).hexdigest()


@contextlib.contextmanager
def batch(
    photos: Photos, run: Run, kind: Kind, folders: Sequence[str], settings: object
) -> Iterator[Journal]:
    """The journal of these photographs under these settings, which are compared as text."""
    if not photos:
        raise ValueError("there are no photographs")
    run.protect(photos.values())
    journal = Journal(run.outputs, kind)
    copies = [f"{folder}/{name}" for folder in folders for name in photos]
    with journal.opened(photos, ascii([settings, folders, _code_digest()]), copies):
        yield journal


def finish(
    photos: Photos,
    run: Run,
    journal: Journal,
    work: Work,
    progress: Progress | None = None,
    stop: threading.Event | None = None,
) -> None:
    """Do the photographs that are not finished, and put each copy in its place as it arrives."""
    left = [(name, path) for name, path in photos.items() if not journal.is_finished(name)]
    done, total = len(photos) - len(left), len(photos)
    if done:
        run.say(f"Kept {done} of {total} photographs from the last run", is_result=False)
    if progress:
        progress(done, total)
    attempts = stream(functools.partial(_attempt_for_journal, work), left, in_order=False)
    with contextlib.closing(attempts):  # type: ignore[type-var]
        counted = attempts if progress else with_bar(attempts, "Photographs", total, done)
        for entry, result in counted:
            # If it is here only for a missing copy, its other copies may hold the user's edits.
            known = journal.entries[entry.name].copies if entry.name in journal.entries else []
            run.outputs.set_aside([name for name in result.copies if name not in known])
            journal.record(entry._replace(copies=entry.copies or known), result.cards)
            for name, file in result.copies.items():
                if not os.path.lexists(run.out / name):
                    run.outputs.put(file, name)
            done += 1
            if progress:
                progress(done, total)
            if stop and stop.is_set():
                return
