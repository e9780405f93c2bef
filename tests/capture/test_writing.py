import numpy as np
import pandas as pd
import pytest

import faceillum as fi
from faceillum.capture import write_capture
from faceillum.core.colour import to_srgb
from faceillum.core.directions import angle_between
from faceillum.lab import Run
from faceillum.lab.runner import main

from .captures import BALL, IMAGES, LIGHTS, write, write_table


def test_a_captures_files_are_one_set(tmp_path):
    def written(surface, **options):
        capture = fi.Capture("cat", [], [], None, None, [])
        place = write_capture(Run("11", tmp_path), capture, surface, **options)
        return {file.name for file in place.iterdir()}

    small, report = BALL.resized((12, 12)), pd.DataFrame({"photograph": ["a"]})
    first = written(small, report=report)
    assert written(small, report=report) == first and not (tmp_path / "earlier").exists()
    (tmp_path / "captures" / "cat" / "notes.txt").write_text("the user's own")
    second = written(fi.Surface(small.albedo, small.normals, small.height))
    assert second == first - {"surface_mask.png", "photographs.csv"} | {"notes.txt"}
    (earlier,) = (tmp_path / "earlier").iterdir()
    assert {file.name for file in (earlier / "captures" / "cat").iterdir()} == first


@pytest.mark.slow
def test_the_workbench_on_a_grey_capture(tmp_path):
    write(folder := tmp_path / "my ball", to_srgb(IMAGES[:4, ..., 0]))
    write_table(folder / "lights.csv", LIGHTS[:4])
    main(["run", "11", "--capture", str(folder), "--out", str(out := folder / "results")])
    surface = fi.Surface.load(out / "captures" / "my ball" / "surface.npz")
    assert np.median(angle_between(surface.normals, BALL.normals)[BALL.mask]) < 1
    assert len(list((out / "captures" / "my ball").iterdir())) == 10
    assert len(pd.read_csv(out / "tables" / "11_photographs.csv")) == 4
