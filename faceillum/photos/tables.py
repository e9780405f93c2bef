"""The tables that notebooks 05 to 08 make of a user's photographs: one row for each.

They are cut from the same findings as notebook 10's, for the largest face.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd

from ..data.galleries import Gallery
from ..data.images import open_image
from ..lab.batches import attempts
from ..lab.errors import briefly
from ..lab.notebook import Run
from .batches import Job, Photos, batch
from .edits import Edit
from .findings import Row, largest_face, light_columns, pose_columns
from .journal import COMPENSATION
from .matching import Matcher


def _table(
    photos: Photos, aligned: bool, measure: Callable[[Any], Row], columns: list[str]
) -> pd.DataFrame:
    def row(_: str, path: Path) -> Row:
        return measure(largest_face(open_image(path).pixels, aligned))

    tried = attempts(row, photos.items(), "Photographs")
    rows = [{"file": name, "error": error, **(found or {})} for name, found, error in tried]
    return pd.DataFrame(rows, columns=["file", *columns])


def light_table(photos: Photos, aligned: bool = False) -> pd.DataFrame:
    columns = ["azimuth", "elevation", "error", "directionality", "diffuse", "quality"]
    return _table(photos, aligned, light_columns, columns)


def yaw_table(photos: Photos) -> pd.DataFrame:
    return _table(photos, False, pose_columns, ["yaw", "error"])


def identity_table(
    gallery: Gallery, photos: Photos, aligned: bool = False, threshold: float | None = None
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Who is in each photograph, and the gallery's files that could not be enrolled."""
    matcher = Matcher(gallery, aligned, threshold)
    return _table(photos, aligned, matcher.columns, ["person", "score", "error"]), matcher.failures


@briefly()
def compensate_photos(photos: Photos, run: Run, aligned: bool = False) -> pd.DataFrame:
    """Write copies with every face corrected to `out/compensated`, under the same names."""
    job = Job({"compensated": Edit()}, aligned, with_cards=False)
    with batch(photos, run, COMPENSATION, job) as journal:
        entries = [journal.entries[name] for name in photos]
    run.say(f"The copies are in {run.out / 'compensated'}")
    rows = [(one.name, "" if one.copies else one.rows[0]["error"]) for one in entries]
    return pd.DataFrame(rows, columns=["file", "error"])
