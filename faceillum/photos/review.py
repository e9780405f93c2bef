"""One pass over a user's photographs: a row, a card and the edited copies for every face."""

import itertools
import math
import threading
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import pandas as pd

from ..core.directions import direction
from ..data.images import ImageFile, open_image
from ..data.probes import read_probe
from ..lab import parameters
from ..lab.errors import briefly
from ..lab.journal import COMPENSATION, REVIEW, Journal, digest_of
from ..lab.notebook import Run
from ..lab.outputs import scratch_file
from ..lab.parameters import as_lamps, as_path
from ..portraits.finding.models import fetch_models
from ..shading.lighting import as_lighting
from .batches import CannotWrite, Photos, Progress, Result, Row, batch, finish
from .cards import CARDS_A_SHEET, card, panels, sheet
from .copies import encode_copy, why_not_copied
from .findings import (
    Crop,
    Edit,
    Face,
    Refused,
    change_columns,
    evenness_columns,
    find_faces,
    largest_face,
    light_columns,
    pose_columns,
    usable,
)
from .matching import Matcher

_COLUMNS = (
    "file face left top right bottom yaw pitch roll azimuth elevation directionality diffuse "
    "changed note person score error quality unevenness uniformity underexposed overexposed"
)
_TYPES = dict.fromkeys(["face", "left", "top", "right", "bottom", "uniformity"], "Int64")


def face_rows(faces: Sequence[Face | Refused], matcher: Matcher | None) -> list[Row]:
    """All that is measured on each face. Faces are numbered from 1, largest first."""
    rows = []
    for number, face in enumerate(faces, 1):
        row: Row = {"face": number, "changed": False}
        row |= {side: round(place) for side, place in face.box._asdict().items()}
        if isinstance(face, Refused):
            row["error"] = str(face.problem)
        elif isinstance(face, Crop) and face.problem:
            row |= {"error": str(face.problem)} | (matcher.columns(face) if matcher else {})
        else:
            row |= pose_columns(face) | light_columns(face) | evenness_columns(face)
            row |= matcher.columns(face) if matcher else {}
        rows.append(row)
    return rows


def copy_of(original: ImageFile, image: np.ndarray, amounts: Sequence[float]) -> bytes:
    """The edited photograph as a file. If no face was changed, it has the original's pixels."""
    return encode_copy(image if any(amounts) else original.pixels, original)


@dataclass(frozen=True)
class Job:
    """The work on one photograph. A cluster's workers get it pickled, so it is small."""

    edits: dict[str, Edit]  # by the folder that takes its copies
    aligned: bool
    matcher: Matcher | None = None
    with_cards: bool = True
    scratch: Path = Path()

    def __call__(self, name: str, file: ImageFile) -> Result:
        faces = find_faces(file.pixels, self.aligned)
        result, good = Result(face_rows(faces, self.matcher)), usable(faces)
        good_rows = [row for row in result.rows if "error" not in row]
        if refusal := why_not_copied(file):
            for row in good_rows:
                row["error"] = refusal
        pictures: list[dict[str, np.ndarray]] = []
        for folder, edit in self.edits.items() if good and not refusal else ():
            image, amounts, notes = edit.apply(good, keep_type=True)
            result.copies[f"{folder}/{name}"] = self._written(copy_of(file, image, amounts))
            for row, amount, note in zip(good_rows, amounts, notes):
                if not row["changed"]:
                    row |= change_columns(amount, note)
            if self.with_cards and not pictures:
                pictures = [panels(face, image, edit.caption) for face in faces]
            del image  # before the next is made
        if self.with_cards:
            pictures = pictures or [panels(face, None, "") for face in faces]
            result.cards = [card({"file": name} | row, p) for row, p in zip(result.rows, pictures)]
        return result

    def _written(self, content: bytes) -> Path:
        try:
            (path := scratch_file(self.scratch)).write_bytes(content)
        except OSError as error:
            raise CannotWrite(f"cannot write a copy in {self.scratch}: {error.strerror}") from None
        return path


@briefly()
def run_job(photos: Photos, run: Run, job: Job) -> list[Result]:
    """Notebook 07's batch: the copies are put in place, and each photograph's rows returned."""
    if not job.aligned:
        fetch_models()
    with batch(photos, run, COMPENSATION, list(job.edits), job.aligned) as journal:
        finish(photos, run, journal, replace(job, scratch=journal.scratch))
    entries = [journal.entries[name] for name in photos]
    return [Result(one.rows, {name: run.out / name for name in one.copies}) for one in entries]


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
def edits_for(
    lamps: object,
    strength: float,
    ambient: float,
    reference: str | Path | None = None,
    environment: str | Path | None = None,
    aligned: bool = False,
) -> dict[str, Edit]:
    """A relighting for each light that is given, or else one correction, by its copies' folder."""
    relightings = [Edit(lamp, strength, ambient) for lamp in as_lamps(lamps)]
    if reference is not None:
        file = open_image(as_path(reference))
        try:
            face = largest_face(file.pixels, aligned)
        except ValueError as error:
            raise ValueError(f"reference: {file.name}: {error}") from None
        relightings.append(Edit.in_light_of(face, file.name, strength))
    if environment is not None:
        lighting = as_lighting(read_probe(probe := as_path(environment)))
        relightings.append(Edit(None, strength, lighting=lighting, source=probe.name))
    by_folder = {f"relit/{edit.label}": edit for edit in relightings}
    if len(by_folder) < len(relightings):
        raise ValueError("two of the lights have one name, and would share a folder: rename one")
    return by_folder or {"corrected": Edit(None, strength, ambient)}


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
    parameters.check(strength=strength, ambient=ambient, aligned=aligned, reference=reference)
    run = run.saying_to(say) if say else run
    if not aligned:
        fetch_models()
    edits = edits_for(lamps, strength, ambient, reference, environment, aligned)
    lights = [as_path(file) for file in (reference, environment) if file is not None]
    run.protect(lights)
    settings = [bool(aligned), float(strength), float(ambient), matcher and matcher.settings]
    with batch(photos, run, REVIEW, list(edits), [*settings, *map(digest_of, lights)]) as journal:
        job = Job(edits, aligned, matcher, scratch=journal.scratch)
        finish(photos, run, journal, job, progress, stop)
        done = [name for name in photos if journal.is_finished(name)]
        done = done if stop and stop.is_set() else list(photos)
        rows = [row for name in done for row in journal.entries[name].rows]
        faces = pd.DataFrame(rows, columns=_COLUMNS.split()).astype(_TYPES)
        sheets = _sheets(journal, done)
        review = Review(faces, next(sheets, b""), len(photos) - len(done))
        if review.remaining:
            run.say(f"Stopped after {len(done)} of {len(photos)} photographs; run again to go on")
            return review
        _write_sheets(run, itertools.chain([review.first_sheet], sheets))
        _write_tables(run, journal, done, edits, matcher)
        if alone := sum(not row["error"] and not row["changed"] for row in rows):
            run.say(f"Faces left alone: {alone}; the table's note says why")
        run.table("faces", faces)
    return review


def _badness(row: Row) -> float:
    """Of a face's light. A crop has only its lamp's angle to go by, and a failure nothing."""
    if "unevenness" in row:
        return row["unevenness"]
    if "azimuth" in row:
        return row["directionality"] * (1 - direction(row["azimuth"], row["elevation"])[2])
    return -math.inf


def _sheets(journal: Journal, names: list[str]) -> Iterator[bytes]:
    """The worst light first. Only one sheet's cards are read at a time."""
    places = [(name, *one) for name in names for one in enumerate(journal.entries[name].rows)]
    places.sort(key=lambda place: -_badness(place[2]))
    for start in range(0, len(places), CARDS_A_SHEET):
        cards = []
        for name, index, row in places[start : start + CARDS_A_SHEET]:
            saved = journal.cards(name)
            cards.append(saved[index] if saved else card(row, {}))
        yield sheet(cards)


def _write_sheets(run: Run, sheets: Iterator[bytes]) -> None:
    names = (f"sheets/{run.number}_sheet_{number:03}.jpg" for number in itertools.count(1))
    count = 0
    with run.outputs.said_at_once():
        for content, name in zip(sheets, names):
            count += 1
            with run.file(name) as path:
                path.write_bytes(content)
        run.outputs.set_aside([*itertools.takewhile(lambda one: (run.out / one).exists(), names)])
    run.say(f"Review sheets: {count}, in {run.out / 'sheets'}")


def _write_tables(
    run: Run, journal: Journal, names: list[str], edits: dict[str, Edit], matcher: Matcher | None
) -> None:
    """Those beside the faces': the relit copies, and the gallery's failures."""
    copies = [
        {"file": name, "copy": copy, **dict(zip(("azimuth", "elevation"), edit.lamp or ()))}
        for name in names
        for copy, edit in zip(journal.entries[name].copies, edits.values())
    ]
    folder = next(iter(edits)).split("/")[0]
    run.say(f"Copies: {len(copies)}, in {run.out / folder}")
    if folder == "relit":
        run.table("relit", pd.DataFrame(copies, columns=["file", "copy", "azimuth", "elevation"]))
    if matcher and len(matcher.failures):
        run.table("not_enrolled", matcher.failures)
    else:
        run.outputs.set_aside([f"tables/{run.number}_not_enrolled.csv"])
