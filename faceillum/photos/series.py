"""What notebooks 05 to 08 do with a user's own files, kept out of the cells that teach.

Each `show_` call does nothing unless it was given photographs, or a data set for which the built-in
people had to stand in.
"""

from pathlib import Path

import numpy as np
import pandas as pd
from IPython.display import display

from ..aligned.compensation import Compensator
from ..aligned.illuminant import LightEstimator
from ..aligned.recognition import Recognizer
from ..cones.baselines import Correlation
from ..cones.protocol import count_errors, error_rates
from ..core.directions import angles
from ..data.faces import Faces
from ..data.galleries import Gallery, pointing04
from ..lab.notebook import Run
from ..lab.own_data import framed_as_ours
from ..lab.parameters import as_path
from ..lab.plots import gallery as show_rows
from .tables import compensate_photos, identity_table, light_table, yaw_table

Given = str | Path | None  # a path parameter


def show_identities(
    run: Run,
    loaded: Faces,
    gallery: Given,
    photos: Given,
    aligned: bool,
    threshold: float,
    pose_data: Given,
) -> None:
    """Notebook 05: name the people in `photos`, and in Pointing'04's second sitting."""
    if run.stand_in:
        _show_one_photograph(run, loaded)
    if pose_data is not None:
        _show(run.table("pointing", _second_sitting(pose_data, threshold), source="Pointing'04"))
    if gallery is not None and photos is not None:
        named, failed = identity_table(run.gallery(gallery), run.photos(photos), aligned, threshold)
        _show(run.table("identities", named))
        if len(run.table("not_enrolled", failed)):
            _show(failed)
    elif gallery is not None or photos is not None:
        run.say("Left out: identifying photographs needs both gallery and photos.")


def show_lights(run: Run, loaded: Faces, photos: Given, aligned: bool) -> None:
    """Notebook 06: a table of the light in each photograph."""
    if photos is not None:
        _show(run.table("lights", light_table(run.photos(photos), aligned), from_data=False))
    if run.stand_in and framed_as_ours(loaded):
        lights = [LightEstimator().estimate(image)[0] for image in loaded.images]
        azimuth, elevation = np.round(angles(lights), 1)
        table = pd.DataFrame({"person": loaded.people, "azimuth": azimuth, "elevation": elevation})
        print("The lights that estimate_light finds in your data:")
        _show(run.table("data_lights", table, source=run.data_name))


def show_compensated(run: Run, loaded: Faces, photos: Given, aligned: bool) -> None:
    """Notebook 07: corrected copies of the photographs, and their table."""
    if photos is not None:
        table = compensate_photos(run.photos(photos), run, aligned)
        _show(run.table("compensated", table, from_data=False))
    if run.stand_in and framed_as_ours(loaded):
        some = loaded.images[:: max(1, len(loaded) // 7)][:7]
        show_rows({"your data": some, "compensated": list(map(Compensator().compensate, some))})
        run.figure("your_data", from_data=False)


def show_yaws(run: Run, photos: Given) -> None:
    """Notebook 08: a table of the yaw in each photograph."""
    if photos is not None:
        _show(run.table("yaw", yaw_table(run.photos(photos)), from_data=False))


def _show(table: pd.DataFrame) -> None:
    display(table.astype("string").fillna(""))


def _show_one_photograph(run: Run, faces: Faces) -> None:
    """Everyone is enrolled from their most frontal photograph, or from their first."""
    firsts = [np.argmax(faces.people == name) for name in faces.names]
    single = np.isin(np.arange(len(faces)), firsts if faces.lights is None else faces.nearest())
    if single.all():
        print("Left out on your data: no one has a second photograph to be named in.")
        return
    rivals = {"Correlation": Correlation(), "Recognizer": Recognizer()}
    errors = count_errors(rivals, faces[single], faces[~single])
    print("Errors on your data, in percent, from one photograph of each person:")
    display(error_rates(run.table("one_photograph", errors, source=run.data_name)))


def _second_sitting(pose_data: str | Path, threshold: float) -> pd.DataFrame:
    """Series 1 is enrolled and series 2 named, level and within 15 degrees of frontal."""
    near = pointing04(as_path(pose_data)).query("tilt == 0 and abs(yaw) <= 15")
    near = near.set_axis(near.file.map(str)).astype({"person": str})
    known, later = near[near.series == 1], near[near.series == 2]
    series_1 = Gallery(known.file.to_dict(), known.person.to_dict())
    rows = {}
    for label, cut in {"best match": -np.inf, "with the threshold": threshold}.items():
        named = identity_table(series_1, later.file.to_dict(), threshold=cut)[0].person
        right, unknown = sum(named == later.person.to_numpy()), sum(named == "unknown")
        rows[label] = {"right": right, "unknown": unknown, "total": len(later)}
    return pd.DataFrame(rows).T.rename_axis("answer")
