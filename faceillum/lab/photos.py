"""Folders of whole photographs, streamed: one row for each, and a failure never stops the rest."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..aligned.illuminant import DIFFUSE_BELOW, LightEstimator
from ..aligned.recognition import STRANGER_THRESHOLD, UNKNOWN, Recognizer
from ..core.directions import angles
from ..core.parallel import each
from ..data.datasets import list_photos, people_by_folder
from ..data.images import open_image, pixels_of, write_copy
from ..portraits.calls import aligned_face, compensate, estimate_yaw

Photos = dict[str, Path]  # keyed by the name that tables show, as from `list_photos`


def _table(
    photos: Photos, work: Callable[[str, Path], dict[str, Any]], columns: list[str]
) -> pd.DataFrame:
    def row(item: tuple[str, Path]) -> dict[str, Any]:
        try:
            return {"file": item[0], "error": "", **work(*item)}
        except (ValueError, FileNotFoundError) as error:
            return {"file": item[0], "error": str(error)}

    return pd.DataFrame(each(row, photos.items(), "photographs"), columns=["file", *columns])


def _face(file: Path, aligned: bool) -> np.ndarray:
    return aligned_face(pixels_of(open_image(file)), aligned)


def light_table(photos: Photos, aligned: bool = False) -> pd.DataFrame:
    def work(_: str, file: Path) -> dict[str, Any]:
        light, share = LightEstimator().estimate(_face(file, aligned))
        azimuth, elevation = np.round(angles(light), 1)
        return dict(
            azimuth=azimuth,
            elevation=elevation,
            directionality=round(share, 2),
            diffuse=share < DIFFUSE_BELOW,
        )

    return _table(photos, work, ["azimuth", "elevation", "error", "directionality", "diffuse"])


def yaw_table(photos: Photos) -> pd.DataFrame:
    return _table(
        photos,
        lambda _, file: {"yaw": round(estimate_yaw(pixels_of(open_image(file))), 1)},
        ["yaw", "error"],
    )


def compensate_photos(photos: Photos, folder: Path, aligned: bool = False) -> pd.DataFrame:
    """Write corrected copies under `folder`, with the same names, sizes and formats."""
    originals = {file.resolve() for file in photos.values()}
    if any((folder / name).resolve() in originals for name in photos):
        raise ValueError(f"the corrected copies would overwrite originals in {folder}")

    def work(name: str, file: Path) -> dict[str, Any]:
        original = open_image(file)
        write_copy(folder / name, compensate(pixels_of(original), aligned), original)
        return {}

    return _table(photos, work, ["error"])


def identity_table(
    gallery: Photos, photos: Photos, aligned: bool = False, threshold: float = STRANGER_THRESHOLD
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Who is in each photograph, and the gallery's files that could not be enrolled.

    In the gallery a sub-folder names its person, and so does the name of a file outside any.
    """
    enrolment = _table(gallery, lambda _, file: {"face": _face(file, aligned)}, ["face", "error"])
    usable, failed = enrolment[enrolment.error == ""], enrolment[enrolment.error != ""]
    if usable.empty:
        raise ValueError(f"no one could be enrolled: {failed.file.iloc[0]}: {failed.error.iloc[0]}")
    if all("/" in name for name in gallery):  # the people's folders may lie a level deeper
        folders = people_by_folder([Path("gallery", name) for name in gallery])
        people = [folders[Path("gallery", name)] or Path(name).stem for name in usable.file]
    else:
        people = [name.split("/")[0] if "/" in name else Path(name).stem for name in usable.file]
    recognizer = Recognizer().fit(list(usable.face), people)

    def work(_: str, file: Path) -> dict[str, Any]:
        scores = recognizer.decision_function([_face(file, aligned)])[0]
        person = recognizer.classes_[scores.argmax()] if scores.max() >= threshold else UNKNOWN
        return {"person": str(person), "score": round(float(scores.max()), 3)}

    return _table(photos, work, ["person", "score", "error"]), failed[["file", "error"]]


def pointing04(path: str | Path) -> pd.DataFrame:
    """The photographs of the Pointing'04 database: file, person, series, tilt and yaw."""
    pattern = re.compile(r"person(?:ne)?(\d\d)(\d)\d\d([+-]\d+)([+-]\d+)\.", re.IGNORECASE)
    matches = [(file, pattern.match(file.name)) for file in list_photos(path).values()]
    rows = [(file, *map(int, match.groups())) for file, match in matches if match]
    if not rows:
        raise ValueError(f"{path} holds no photographs named as in Pointing'04")
    return pd.DataFrame(rows, columns=["file", "person", "series", "tilt", "yaw"])
