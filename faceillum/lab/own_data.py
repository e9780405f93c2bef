"""A user's own rig or data set, made ready for the experiments of the series."""

import itertools
from collections.abc import Iterable
from pathlib import Path

import numpy as np

from ..aligned.layout import require_our_layout
from ..core.parallel import each
from ..data.datasets import load_faces
from ..data.faces import Faces
from ..data.galleries import pointing04
from ..data.images import read_image
from ..data.rigs import Rig, read_rig
from ..data.synthetic import portrait
from ..shading.rendering import ray_products
from ..shading.surfaces import Surface
from .notebook import Run
from .parameters import as_path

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
    if framed_as_ours(loaded):
        return run.with_shapes(loaded, people)
    run.say(
        "Left out on your data: the experiments that need faces cropped as Yale B's are, from the "
        "eyebrows to the chin. The built-in synthetic people stand in for those."
    )
    run.synthetic = run.stand_in = True
    return load_faces()


def framed_as_ours(faces: Faces) -> bool:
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
