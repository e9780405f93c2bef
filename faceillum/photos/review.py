"""One pass over a user's photographs: a row, a card and the edited copies for every face."""

import math
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from ..core.directions import direction
from ..lab.errors import briefly
from ..lab.notebook import Run
from ..lab.outputs import patiently
from ..lab.parameters import as_path
from .batches import Job, Photos, Progress, batch
from .cards import CARDS_A_SHEET, card, sheet
from .edits import edits_for
from .findings import Row
from .journal import REVIEW, Entry, Journal, digest, digest_of
from .matching import Matcher

_COLUMNS = (
    "file face left top right bottom yaw pitch roll azimuth elevation directionality diffuse "
    "changed note person score error quality unevenness"
)
_TYPES = dict.fromkeys(["face", "left", "top", "right", "bottom"], "Int64")


@dataclass(frozen=True)
class Review:
    """A row for each face and for each photograph that failed, and the first review sheet."""

    faces: pd.DataFrame
    first_sheet: bytes
    remaining: int = 0  # photographs that a stop left undone

    @property
    def failures(self) -> pd.DataFrame:
        return self.faces.loc[self.faces["error"] != "", ["file", "face", "error"]]


@briefly()
def review_photos(
    photos: Photos,
    run: Run,
    lamps: object = None,
    aligned: bool = False,
    matcher: Matcher | None = None,
    strength: float = 1,
    ambient: float = 0.15,
    reference: str | Path | None = None,
    environment: str | Path | None = None,
    *,
    progress: Progress | None = None,
    stop: threading.Event | None = None,
    say: Callable[[str], object] | None = None,
) -> Review:
    """Measure every face, and write the copies, the review sheets and the tables under `out`.

    The same call again does only what is missing. To run it on a thread, give `progress(done,
    total)` and `say(line)`, which replace all printing. Once `stop` is set it returns early, and
    leaves the tables and sheets to the call that finishes the batch.
    """
    run = run.saying_to(say) if say else run
    edits = edits_for(lamps, strength, ambient, reference, environment, aligned)
    job = Job(edits, aligned, matcher)
    lights = [as_path(file) for file in (reference, environment) if file is not None]
    run.protect(lights)
    known = matcher.settings if matcher else None
    settings = float(strength), float(ambient), known, *map(digest_of, lights)
    with batch(photos, run, REVIEW, job, settings, progress, stop) as journal:
        done = [journal.entries[name] for name in photos if journal.is_finished(name)]
        rows = [row for entry in done for row in entry.rows]
        faces = pd.DataFrame(rows, columns=_COLUMNS.split()).astype(_TYPES)
        if remaining := len(photos) - len(done):
            run.say(f"Stopped after {len(done)} of {len(photos)} photographs")
            return Review(faces, next(_sheets(journal, done), b""), remaining)
        _write_sheets(run, journal, done)
        _write_tables(run, job, done)
        if alone := sum(not row["error"] and not row["changed"] for row in rows):
            run.say(f"Faces left alone: {alone}; the table's note says why")
        return Review(run.table("faces", faces), journal.sheets()[0].read_bytes())


def _badness(row: Row) -> float:
    """Of a face's light. A crop has only its lamp's angle to go by, and a failure nothing."""
    if "unevenness" in row:
        return row["unevenness"]
    if "azimuth" in row:
        return row["directionality"] * (1 - direction(row["azimuth"], row["elevation"])[2])
    return -math.inf


def _sheets(journal: Journal, done: list[Entry]) -> Iterator[bytes]:
    """The worst light first. Only one sheet's cards are read at a time."""
    places = [(entry, index, row) for entry in done for index, row in enumerate(entry.rows)]
    places.sort(key=lambda place: -_badness(place[2]))
    for start in range(0, len(places), CARDS_A_SHEET):
        cards = [
            journal.cards(entry.name)[index] if "face" in row else card(row, {})
            for entry, index, row in places[start : start + CARDS_A_SHEET]
        ]
        yield sheet(cards)


def _write_sheets(run: Run, journal: Journal, done: list[Entry]) -> None:
    """One more photograph shifts every card. So sheets that are as we wrote them are not kept."""
    listing = journal.folder / "sheets.txt"
    ours = listing.read_text().split() if listing.exists() else []
    for file in journal.sheets():
        if digest_of(file) in ours:
            patiently(file.unlink)()
    run.outputs.set_aside([f"sheets/{file.name}" for file in journal.sheets()])
    with listing.open("w") as digests:
        for count, content in enumerate(_sheets(journal, done), 1):
            print(digest(content), file=digests, flush=True)
            with run.file(f"sheets/{run.number}_sheet_{count:03}.jpg") as path:
                path.write_bytes(content)
    run.say(f"Review sheets: {count}, in {run.out / 'sheets'}")


def _write_tables(run: Run, job: Job, done: list[Entry]) -> None:
    """Those beside the faces': the relit copies, and the gallery's failures."""
    copies = [
        (entry.name, copy, *(edit.lamp or (None, None)))
        for entry in done
        for copy, edit in zip(entry.copies, job.edits.values())
    ]
    folder = next(iter(job.edits)).split("/")[0]
    run.say(f"Copies: {len(copies)}, in {run.out / folder}")
    if folder == "relit":
        run.table("relit", pd.DataFrame(copies, columns=["file", "copy", "azimuth", "elevation"]))
    if job.matcher and len(job.matcher.failures):
        run.table("not_enrolled", job.matcher.failures)
    else:
        run.outputs.set_aside([f"tables/{run.number}_not_enrolled.csv"])
