"""A capture's files under a run's `out`."""

import filecmp
import shutil
import tempfile
from pathlib import Path

import pandas as pd

from ..data.tables import write_table
from ..lab.notebook import Run
from ..shading.surfaces import Surface
from .reading import Capture

_ONLY_SOMETIMES = {"surface_mask.png", "photographs.csv"}


def write_capture(
    run: Run, capture: Capture, surface: Surface, *, report: pd.DataFrame | None = None
) -> Path:
    """Save the surface, its meshes, its maps and any report under the run, and return where.

    They are one set: if it differs from the one that is there, all of that moves to `earlier/`.
    """
    place = f"captures/{capture.name}"
    with tempfile.TemporaryDirectory() as scratch:
        surface.save(Path(scratch, "surface.npz"))
        for kind in ("ply", "obj", "glb", "png"):
            surface.export(Path(scratch, f"surface.{kind}"))
        if report is not None:
            write_table(report, Path(scratch, "photographs.csv"))
        new = {file.name for file in Path(scratch).iterdir()}
        old = sorted(name for name in new | _ONLY_SOMETIMES if (run.out / place / name).is_file())
        if filecmp.cmpfiles(scratch, run.out / place, old, shallow=False)[0] != old:
            run.outputs.set_aside([f"{place}/{name}" for name in old])
        for name in sorted(new):
            with run.file(f"{place}/{name}") as path:
                shutil.move(Path(scratch, name), path)
    return run.out / place
