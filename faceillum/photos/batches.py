"""A batch: the photographs that its journal lacks are done, and each copy takes its place."""

import contextlib
import functools
import os
import threading
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from PIL import Image

from ..core.parallel import with_bar
from ..data.images import ImageFile, open_image
from ..lab.batches import attempts
from ..lab.notebook import Run
from ..lab.outputs import scratch_file
from ..portraits.finding.models import fetch_models
from .cards import card, panels
from .copies import encode_copy, why_not_copied
from .edits import Edit, change_columns
from .findings import Row, face_row, find_faces
from .journal import Entry, Journal, Kind, digest, stamp_of
from .matching import Matcher

Photos = dict[str, Path]  # keyed by the name that tables show, as from `Run.photos`
Progress = Callable[[int, int], object]  # told how many photographs are done, and of how many


class Result(NamedTuple):
    """What one photograph gave. It holds no large array, so that a batch's memory stays flat."""

    rows: list[Row]
    copies: dict[str, Path] = {}  # scratch files, by their names in `out`
    cards: Sequence[bytes] = ()  # a small JPEG for each row, or none


class CannotWrite(OSError):
    """The machine's fault, and not a photograph's: it stops the batch."""


@dataclass(frozen=True)
class Job:
    """The work on one photograph. A cluster's workers get it pickled, so it is small."""

    edits: dict[str, Edit]  # by the folder that takes its copies
    aligned: bool
    matcher: Matcher | None = None
    with_cards: bool = True

    def __call__(self, name: str, file: ImageFile, scratch: Path) -> Result:
        faces = find_faces(file.pixels, self.aligned)
        rows = [face_row(name, number, one, self.matcher) for number, one in enumerate(faces, 1)]
        good = [face for face, row in zip(faces, rows) if not row["error"]]
        good_rows, refusal = [row for row in rows if not row["error"]], why_not_copied(file)
        for row in good_rows:
            row["error"] = refusal
        copies, pictures = {}, list[dict[str, Image.Image]]()
        for folder, edit in self.edits.items() if good and not refusal else ():
            image, amounts, notes = edit.apply(good, keep_type=True)
            content = encode_copy(image if any(amounts) else file.pixels, file)
            copies[f"{folder}/{name}"] = _written(content, scratch)
            for row, amount, note in zip(good_rows, amounts, notes):
                if not row["changed"]:
                    row |= change_columns(amount, note)
            if self.with_cards and not pictures:
                pictures = [panels(face, file, image, edit.caption) for face in faces]
            del image  # before the next is made
        if self.with_cards and not pictures:
            pictures = [panels(face, file) for face in faces]
        return Result(rows, copies, list(map(card, rows, pictures)))


def _written(content: bytes, scratch: Path) -> Path:
    try:
        (path := scratch_file(scratch)).write_bytes(content)
    except OSError as error:
        raise CannotWrite(f"cannot write a copy in {scratch}: {error.strerror}") from None
    return path


def _do(job: Job, scratch: Path, name: str, path: Path) -> tuple[Entry, Result]:
    """A refusal of what a file shows is final. Any other error may pass, and is not recorded."""
    stamp, file = stamp_of(path), open_image(path)
    try:
        result = job(name, file, scratch)
    except ValueError as refusal:
        result = Result([{"file": name, "error": str(refusal)}])
    return Entry(name, stamp, digest(file.content), result.rows, list(result.copies)), result


@contextlib.contextmanager
def batch(
    photos: Photos,
    run: Run,
    kind: Kind,
    job: Job,
    settings: object = None,
    progress: Progress | None = None,
    stop: threading.Event | None = None,
) -> Iterator[Journal]:
    """Do what is missing, until `stop` is set, and give the journal while it is still locked.

    `settings` are whatever else the results depend on, beside the job's folders and `aligned`.
    """
    if not photos:
        raise ValueError("there are no photographs")
    if not job.aligned:
        fetch_models()
    run.protect(photos.values())
    run.outputs.refuse_originals([f"{folder}/{name}" for folder in job.edits for name in photos])
    journal = Journal(run.outputs, kind, photos, [list(job.edits), bool(job.aligned), settings])
    with journal.opened():
        left = [(name, path) for name, path in photos.items() if not journal.is_finished(name)]
        done, total = len(photos) - len(left), len(photos)
        if done:
            run.say(f"Kept {done} of {total} photographs from the last run", is_result=False)
        finishing = _finish(journal, job, left)
        with contextlib.closing(finishing):
            if progress:
                progress(done, total)
            counted = finishing if progress else with_bar(finishing, "Photographs", total, done)
            for count, _ in enumerate(counted, done + 1):
                if progress:
                    progress(count, total)
                if stop and stop.is_set():
                    break
        yield journal


def _finish(journal: Journal, job: Job, left: list[tuple[str, Path]]) -> Generator[str, None, None]:
    """Record each photograph as it is done, put its copies in their places, and yield its name."""
    work = functools.partial(_do, job, journal.scratch)
    for name, value, error in attempts(work, left, fatal=(CannotWrite,), in_order=False):
        entry, result = value or (Entry(name, [], "", [{"file": name, "error": error}], []), None)
        if result:
            journal.record(entry, result.cards)
            for copy, file in result.copies.items():
                if not os.path.lexists(journal.out / copy):  # or it may hold the user's edits
                    journal.outputs.put(file, copy)
        journal.entries[name] = entry
        yield name
