"""The tables that notebooks 05 to 08 make of a user's photographs: one row for each."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from ..aligned.illuminant import DIFFUSE_BELOW, LightEstimator
from ..aligned.recognition import STRANGER_THRESHOLD, UNKNOWN, Recognizer
from ..core.directions import angles
from ..data.copies import encode_copy
from ..data.galleries import Gallery, pointing04  # noqa: F401
from ..data.images import ImageFile
from ..portraits.calls import aligned_face, compensate, estimate_yaw
from .batches import Photos, Result, results
from .notebook import Run


def _table(
    photos: Photos, work: Callable[[ImageFile], dict[str, Any]], columns: list[str]
) -> pd.DataFrame:
    found = results(photos, lambda _, file: Result([work(file)]))
    return pd.DataFrame([result.rows[0] for result in found], columns=["file", *columns])


def light_table(photos: Photos, aligned: bool = False) -> pd.DataFrame:
    def work(file: ImageFile) -> dict[str, Any]:
        light, share = LightEstimator().estimate(aligned_face(file.pixels, aligned))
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
        photos, lambda file: {"yaw": round(estimate_yaw(file.pixels), 1)}, ["yaw", "error"]
    )


def compensate_photos(photos: Photos, run: Run, aligned: bool = False) -> pd.DataFrame:
    run.check_room([f"compensated/{name}" for name in photos])
    run.outputs.clear("compensated")
    rows = []
    for name, path in photos.items():

        def work(name: str, file: ImageFile) -> Result:
            with run.file(f"compensated/{name}", str(path)) as target:
                target.write_bytes(encode_copy(compensate(file.pixels, aligned), file))
            return Result([{}])

        rows += next(results({name: path}, work)).rows
    return pd.DataFrame(rows)


def identity_table(
    gallery: Gallery, photos: Photos, aligned: bool = False, threshold: float = STRANGER_THRESHOLD
) -> tuple[pd.DataFrame, pd.DataFrame]:
    enrolment = _table(
        gallery.photos, lambda file: {"face": aligned_face(file.pixels, aligned)}, ["face", "error"]
    )
    usable, failed = enrolment[enrolment.error == ""], enrolment[enrolment.error != ""]
    recognizer = Recognizer().fit(list(usable.face), [gallery.people[name] for name in usable.file])

    def work(file: ImageFile) -> dict[str, Any]:
        scores = recognizer.decision_function([aligned_face(file.pixels, aligned)])[0]
        person = recognizer.classes_[scores.argmax()] if scores.max() >= threshold else UNKNOWN
        return {"person": str(person), "score": round(float(scores.max()), 3)}

    return _table(photos, work, ["person", "score", "error"]), failed[["file", "error"]]
