"""What notebooks 04 to 08 do with a user's own files, kept out of the cells that teach.

Each `show_` call ends a notebook, and does nothing unless it was given photographs, or a data set
for which the built-in people had to stand in.
"""

import itertools
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
from IPython.display import display

from ..aligned.compensation import Compensator
from ..aligned.illuminant import LightEstimator
from ..aligned.layout import require_our_layout
from ..aligned.recognition import Recognizer
from ..cones.baselines import Correlation
from ..cones.protocol import count_errors, error_rates
from ..core.directions import angles
from ..core.parallel import each
from ..data.datasets import load_faces
from ..data.faces import Faces
from ..data.galleries import Gallery, pointing04
from ..data.images import read_image
from ..data.rigs import Rig, read_rig
from ..data.synthetic import portrait
from ..lab.notebook import Run
from ..lab.parameters import as_path
from ..lab.plots import gallery as show_rows
from ..shading.rendering import ray_products
from ..shading.surfaces import Surface
from .photos import compensate_photos, identity_table, light_table, yaw_table

Given = str | Path | None  # a path parameter


def open_rig(run: Run, path: str | Path, surfaces: Iterable[Surface], n: int) -> Rig:
    """A user's rig, after naming the rows that cannot serve. Under `n` that can is an error."""
    rig = read_rig(as_path(path))
    dark = np.arange(len(rig.lights))
    for surface in surfaces:
        if len(dark):
            dark = dark[ray_products(surface, rig.lights[dark], surface.albedo[None])[:, 0] == 0]
    first_at: dict[tuple[float, ...], int] = {}
    faults = []
    for row, light in enumerate(rig.lights.round(6).tolist()):
        first = first_at.setdefault(tuple(light), row)
        if row in dark or first != row:
            cells = ", ".join(f"{name} {value}" for name, value in rig.table.iloc[row].items())
            fault = "leaves the face black" if row in dark else f"repeats position {first + 1}"
            faults.append(f"The rig's position {row + 1} ({cells}) {fault}.")
    if (usable := len(rig.lights) - len(faults)) < n:
        raise ValueError(f"n is {n}, and only {usable} positions can be used. {' '.join(faults)}")
    for fault in faults:
        run.say(fault)
    return rig


def with_our_crops(run: Run, loaded: Faces, people: int = 1) -> Faces:
    """`run.with_shapes`, for experiments that also need Yale B's framing of the face."""
    if _framed_as_ours(loaded):
        return run.with_shapes(loaded, people)
    run.say(
        "Left out on your data: the experiments that need faces cropped as Yale B's are, from the "
        "eyebrows to the chin. The built-in synthetic people stand in for those."
    )
    run.synthetic = run.stand_in = True
    return load_faces()


def _framed_as_ours(faces: Faces) -> bool:
    """A set has one framing, so a few doubtful pictures do not count against it."""
    refused = 0
    for image in (some := faces.images[:: max(1, len(faces) // 30)]):
        try:
            require_our_layout(image)
        except ValueError:
            refused += 1
    return refused <= len(some) / 2


def level_heads(pose_data: Given) -> tuple[str, list[np.ndarray], np.ndarray]:
    """The source, photographs and yaws of a test within 45 degrees: Pointing'04, or synthetic."""
    if pose_data is None:
        cases = list(itertools.product(range(5, 10), range(-45, 46, 15)))
        return "synthetic", each(lambda case: portrait(*case), cases), np.array(cases)[:, 1]
    level = pointing04(as_path(pose_data)).query("tilt == 0 and abs(yaw) <= 45")
    level = level.sort_values(["person", "series", "yaw"])
    images = [read_image(file, color=True) for file in level.file]
    return "Pointing'04", images, level.yaw.to_numpy()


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
    if run.stand_in and _framed_as_ours(loaded):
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
    if run.stand_in and _framed_as_ours(loaded):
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
