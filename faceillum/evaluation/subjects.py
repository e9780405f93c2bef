"""Notebook 12's parameters, as the model and the photographs that `audit` takes."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..api import align
from ..core.directions import direction
from ..data.datasets import load_faces
from ..data.layouts import list_entries, read_list
from ..data.people import as_name
from ..data.synthetic import portrait
from ..data.tables import column_name
from ..lab.notebook import Run
from ..lab.parameters import as_path
from .models import Embed, gradient_directions, load_model


class Subjects(NamedTuple):
    embed: Embed
    photos: Mapping[str, Any]  # files or images, by name
    people: list[str] | None  # None where the pairs name them
    aligned: bool


def open_model(
    run: Run,
    model: str | Embed | None,
    photos: str | None,
    pairs: str | None,
    aligned: bool,
    processes: int,
) -> Subjects:
    """The user's model and photographs, with the built-in ones in place of what is None."""
    with run.loading():
        if photos is None and pairs is not None:
            raise ValueError("pairs lists photographs by name: give their folder as photos")
        aligned = aligned or photos is None and model is None
        model = model or (gradient_directions if aligned else _aligned_first)
        embed = model if callable(model) else load_model(model, processes)
        if photos is None:
            images = _built_in_people(aligned)
            run.synthetic = True
            print(f"{len(images)} synthetic images of the built-in people")
            return Subjects(embed, images, [name.split("/")[0] for name in images], aligned)
        if pairs is not None and as_path(photos).is_dir():
            return Subjects(embed, run.photos(photos), None, aligned)
        known = run.gallery(photos)
        return Subjects(embed, known.photos, [known.people[name] for name in known.photos], aligned)


def read_groups(photos: str | None, column: str) -> pd.Series:
    """Each photograph's group, by its name, from a column of the gallery's CSV."""
    table = read_list(as_path(photos)) if photos and as_path(photos).is_file() else None
    if table is None or table.columns.count(name := column_name(column)) != 1:
        choices = "photos is no CSV" if table is None else f"it has {', '.join(table.titles)}"
        raise ValueError(f"groups takes one column of the CSV of photos, not '{column}': {choices}")
    labels = (as_name(table.cell(line, name)) or "not given" for line in table.rows)
    return pd.Series({entry.file: label for entry, label in zip(list_entries(table), labels)})


def _aligned_first(images: list[Any]) -> list[np.ndarray | None]:
    vectors: list[np.ndarray | None] = []
    for image in images:
        try:
            vectors += gradient_directions([align(image)])
        except ValueError:
            vectors.append(None)
    return vectors


def _built_in_people(aligned: bool) -> dict[str, np.ndarray]:
    """Three photographs of each of ten people, in about frontal light, as files would give them."""
    lights, images = direction([0, 10, -10], [0, 0, 0]), {}
    if aligned:
        faces = load_faces()
        for number, light in enumerate(lights, 1):
            for name, image in zip(faces.names, faces.images[faces.nearest(light)]):
                images[f"{name}/{number}"] = np.dstack([image] * 3)
    else:
        for seed in range(1, 11):
            for number, (light, yaw) in enumerate(zip(lights, (0, -10, 10)), 1):
                images[f"synthetic{seed:02}/{number}"] = portrait(seed, yaw, light)
    return {name: np.rint(255 * images[name]).astype(np.uint8) for name in sorted(images)}
