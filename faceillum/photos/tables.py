"""The tables that notebooks 05 to 08 make of a user's photographs: one row for each.

They are cut from the same findings as notebook 10's, for the largest face.
"""

from collections.abc import Callable

import pandas as pd

from ..data.galleries import Gallery
from ..lab.notebook import Run
from .batches import Photos, Result, Row, results
from .findings import Edit, Face, largest_face, light_columns, pose_columns
from .matching import Matcher
from .review import Job, run_job


def _table(
    photos: Photos, aligned: bool, measure: Callable[[Face], Row], columns: list[str]
) -> pd.DataFrame:
    found = results(photos, lambda _, file: Result([measure(largest_face(file.pixels, aligned))]))
    return pd.DataFrame([result.rows[0] for result in found], columns=["file", *columns])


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


def compensate_photos(photos: Photos, run: Run, aligned: bool = False) -> pd.DataFrame:
    """Write copies with every face corrected to `out/compensated`, under the same names."""
    rows = []
    for result in run_job(photos, run, Job({"compensated": Edit()}, aligned, with_cards=False)):
        first = result.rows[0]
        rows.append({"file": first["file"], "error": "" if result.copies else first["error"]})
    run.say(f"The copies are in {run.out / 'compensated'}")
    return pd.DataFrame(rows)
