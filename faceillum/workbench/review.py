"""One pass over a user's photographs: a row, a card and the edited copies for every face."""

import hashlib
import tempfile
import uuid
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..data.copies import encode_copy, why_not_copied
from ..data.images import ImageFile
from ..lab.notebook import Run
from ..lab.parameters import as_lamps
from ..portraits.finding.models import fetch_models
from .batches import Copy, Photos, Result, Row, results
from .cards import CARDS_A_SHEET, card, panels, sheet
from .findings import (
    Edit,
    Face,
    Refused,
    change_columns,
    find_faces,
    light_columns,
    pose_columns,
    usable,
)
from .matching import Matcher

_COLUMNS = (
    "file face left top right bottom yaw pitch roll azimuth elevation directionality diffuse "
    "changed note person score error"
)
_TYPES = dict.fromkeys(["face", "left", "top", "right", "bottom"], "Int64")


def face_rows(faces: Sequence[Face | Refused], matcher: Matcher | None) -> list[Row]:
    """All that is measured on each face. Faces are numbered from 1, largest first."""
    rows = []
    for number, face in enumerate(faces, 1):
        row: Row = {"face": number, "changed": False}
        row |= {side: round(place) for side, place in face.box._asdict().items()}
        if isinstance(face, Refused):
            row["error"] = str(face.problem)
        else:
            row |= pose_columns(face) | light_columns(face)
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
        origin = hashlib.sha256(file.content).hexdigest()
        pictures: list[dict[str, np.ndarray]] = []
        for folder, edit in self.edits.items() if good and not refusal else ():
            image, amounts, notes = edit.apply(good)
            path = self.scratch / uuid.uuid4().hex
            path.write_bytes(copy_of(file, image, amounts))
            result.copies.append(Copy(f"{folder}/{name}", path, origin))
            for row, amount, note in zip(good_rows, amounts, notes):
                if not row["changed"]:
                    row |= change_columns(amount, note)
            if self.with_cards and not pictures:
                pictures = [panels(face, image, edit.caption) for face in faces]
        if self.with_cards:
            pictures = pictures or [panels(face, None, "") for face in faces]
            result.cards = [card({"file": name} | row, p) for row, p in zip(result.rows, pictures)]
        return result


def run_job(photos: Photos, run: Run, job: Job) -> Iterator[Result]:
    """Do a job on every photograph, and put each copy in its place as it arrives."""
    run.check_room([f"{folder}/{name}" for folder in job.edits for name in photos])
    if not job.aligned:
        fetch_models()
    run.outputs.clear("compensated", "corrected", "relit", "sheets")
    with tempfile.TemporaryDirectory(prefix=".incoming-", dir=run.folder) as scratch:
        for result in results(photos, replace(job, scratch=Path(scratch))):
            for copy in result.copies:
                run.outputs.add(copy.file, copy.name, copy.origin)
            yield result


class Review(NamedTuple):
    """A row for each face and for each photograph that failed, and the first review sheet."""

    faces: pd.DataFrame
    first_sheet: bytes

    @property
    def failures(self) -> pd.DataFrame:
        return self.faces.loc[self.faces["error"] != "", ["file", "face", "error"]]


def edits_for(lamps: object, strength: float, ambient: float) -> dict[str, Edit]:
    """A relighting for each lamp, or else one correction, by the folder for its copies."""
    relightings = [Edit(lamp, strength, ambient) for lamp in as_lamps(lamps)]
    by_folder = {f"relit/{edit.label}": edit for edit in relightings}
    return by_folder or {"corrected": Edit(None, strength, ambient)}


def review_photos(
    photos: Photos,
    run: Run,
    lamps: object = None,
    aligned: bool = False,
    matcher: Matcher | None = None,
    strength: float = 1,
    ambient: float = 0.15,
) -> Review:
    """Measure every face, and write the copies, the review sheets and the tables under `out`."""
    job = Job(edits_for(lamps, strength, ambient), aligned, matcher)
    rows, relit, sheets = list[Row](), list[Row](), _Sheets(run)
    copies = 0
    for result in run_job(photos, run, job):
        rows += result.rows
        copies += len(result.copies)
        sheets.add(result.cards or [card(result.rows[0], {})])
        for copy, edit in zip(result.copies, job.edits.values()):
            if edit.lamp is not None:
                angles = dict(zip(("azimuth", "elevation"), edit.lamp))
                relit.append({"file": result.rows[0]["file"], "copy": copy.name, **angles})
    sheets.flush()
    faces = pd.DataFrame(rows, columns=_COLUMNS.split()).astype(_TYPES)
    if relit:
        run.table("relit", pd.DataFrame(relit))
    if matcher and len(matcher.failures):
        run.table("not_enrolled", matcher.failures)
    folder = next(iter(job.edits)).split("/")[0]
    run.say(f"Copies: {copies}, in {run.out / folder}")
    run.say(f"Review sheets: {sheets.count}, in {run.out / 'sheets'}")
    if alone := sum(not row["error"] and not row["changed"] for row in rows):
        run.say(f"Faces left alone: {alone}; the table's note says why")
    run.table("faces", faces)
    return Review(faces, sheets.first)


class _Sheets:
    """Cards, written out a sheet at a time."""

    def __init__(self, run: Run) -> None:
        self.run, self.count, self.first = run, 0, b""
        self._waiting: list[bytes] = []

    def add(self, cards: list[bytes]) -> None:
        for one in cards:
            self._waiting.append(one)
            if len(self._waiting) == CARDS_A_SHEET:
                self.flush()

    def flush(self) -> None:
        if self._waiting:
            content, self._waiting = sheet(self._waiting), []
            self.count, self.first = self.count + 1, self.first or content
            name = f"sheets/{self.run.number}_sheet_{self.count:03}.jpg"
            with self.run.file(name, self.run.photos_origin()) as path:
                path.write_bytes(content)
