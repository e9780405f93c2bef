"""A user's own rig or data set, made ready for the experiments of the series."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import product
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

from ..aligned.layout import require_our_layout
from ..core.crop import FACE_SHAPE
from ..core.directions import angles, hemisphere
from ..core.parallel import each
from ..core.warps import resize
from ..data.datasets import load_faces
from ..data.faces import Faces
from ..data.galleries import pointing04
from ..data.images import read_image
from ..data.people import as_name
from ..data.rigs import Rig, read_rig
from ..data.synthetic import portrait
from ..shading.rendering import ray_products
from ..shading.surfaces import Surface
from .notebook import Run
from .parameters import as_path
from .plots import light_maps, on_a_map

Given = str | Path | None  # a path parameter


def open_rig(run: Run, path: Given, surfaces: Iterable[Surface], n: int) -> Rig:
    """The positions of a user's rig that can serve, after drawing it and naming the others.

    Fewer than `n` is an error. With no `path`, they are the paper's 592 in front of the face.
    """
    anywhere = pd.DataFrame(np.transpose(angles(hemisphere())), columns=["azimuth", "elevation"])
    rig = Rig(hemisphere(), anywhere.round(1)) if path is None else read_rig(as_path(path))
    dark = np.ones(len(rig.lights), bool)
    for surface in surfaces:
        if dark.any():
            dark[dark] = ray_products(surface, rig.lights[dark], surface.albedo[None])[:, 0] == 0
    first_alike = np.argmax(rig.lights @ rig.lights.T > 1 - 1e-12, axis=1)
    usable, faults = ~dark & (first_alike == np.arange(len(dark))), []
    for row in np.flatnonzero(~usable):
        cells = ", ".join(f"{name} {value}" for name, value in rig.table.iloc[row].items())
        why = "leaves the face black" if dark[row] else f"repeats position {first_alike[row] + 1}"
        faults.append(f"The rig's position {row + 1} ({cells}) {why}.")
    said = "\n".join(faults)
    if sum(usable) < n:
        raise ValueError(f"n is {n}, and only {sum(usable)} positions can be used. {said}")
    if path is not None:
        run.say(said or "Every position of the rig can be used.")
        light_maps({"your rig; crossed: leaves the face black": rig.lights}, numbered=True)
        plt.scatter(*on_a_map(rig.lights[dark]), 600, "C3", marker="x", lw=3, clip_on=False)
        run.figure("positions", from_data=False)
    return Rig(rig.lights[usable], rig.table[usable])


def with_noise(images: np.ndarray, noise: float, seed: int | list[int] = 0) -> np.ndarray:
    """With Gaussian noise in every pixel, whose standard deviation is this share of white."""
    if not noise:
        return images
    grain = np.random.default_rng(seed).standard_normal(images.shape, np.float32)
    return np.clip(images + noise * grain, 0, 1)


def choose_donor(run: Run, faces: Faces, donor: object) -> str:
    """The name of the person whose lights everyone borrows: `donor`, or else the first."""
    with run.loading():
        return faces.names[0] if donor is None else faces.of(as_name(str(donor))).names[0]


def for_table1(run: Run, loaded: Faces) -> Faces:
    """`run.with_shapes`, for experiments that also need lights in front of the face."""
    in_front = loaded.subsets is not None and (loaded.subsets < 5).any()
    return run.with_shapes(loaded if in_front else replace(loaded, lights=None))


def ten_crops(faces: Faces) -> Faces:
    """The first ten people at the aligned crop's size, without the frames whose flash failed."""
    ten = faces[faces.flash_fired() & np.isin(faces.people, faces.names[:10])]
    return replace(ten, images=np.array([resize(image, FACE_SHAPE) for image in ten.images]))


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


def level_heads(pose_data: Given, **lit: Any) -> tuple[str, list[np.ndarray], np.ndarray]:
    """The source, photographs and yaws of a test within 45 degrees: Pointing'04, or synthetic.

    The keywords are `portrait`'s, and light the synthetic heads.
    """
    if pose_data is None:
        cases = list(product(range(5, 10), range(-45, 46, 15)))
        return "synthetic", each(lambda case: portrait(*case, **lit), cases), np.array(cases)[:, 1]
    level = pointing04(as_path(pose_data)).query("tilt == 0 and abs(yaw) <= 45")
    level = level.sort_values(["person", "series", "yaw"])
    images = [read_image(file, color=True) for file in level.file]
    return "Pointing'04", images, level.yaw.to_numpy()
