"""Reruns into one `out`: its outputs belong to the last run, and nothing else is lost."""

import io
import os
import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import faceillum as fi
from faceillum.lab import Run, compensate_photos
from faceillum.lab.execution import STAGING
from faceillum.lab.outputs import publish
from faceillum.lab.runner import main

from ..conftest import save
from .outs import contents, table

RELEASE = "db74aa3"  # version 0.1, which kept no ledger


@pytest.fixture(params=["in JupyterLab", "by the command"])
def correct(request, monkeypatch):
    """What notebook 07 does with `photos`, here on cropped faces since they are quick."""

    def notebook(photos, out):
        run = Run("07", out)
        run.table("compensated", compensate_photos(run.photos(photos), run, aligned=True))

    def staged(photos, out):
        out.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".", dir=out) as staging:
            monkeypatch.setenv(STAGING, staging)
            notebook(photos, out)
            publish(Path(staging), out, "07")

    return notebook if request.param == "in JupyterLab" else staged


@pytest.fixture
def crop(faces):
    """Saves a different person's cropped face at each call."""
    images = iter(faces.images[faces.nearest(fi.direction(50, 0))])
    return lambda path: save(path, next(images)[::3, ::3])


def test_a_users_file_where_a_copy_would_go_is_refused(tmp_path, correct, crop):
    crop(tmp_path / "a.png"), crop(tmp_path / "compensated" / "a.png")
    before = contents(tmp_path)
    for photos in (tmp_path, tmp_path / "a.png"):
        with pytest.raises(ValueError, match="overwrite .*a.png, which no run wrote"):
            correct(photos, tmp_path)
    assert contents(tmp_path) == before


def test_outputs_are_known_by_the_ledger_and_not_by_their_folders(tmp_path, correct, crop):
    crop(tmp_path / "figures" / "me.png"), crop(tmp_path / "compensated" / "mine.png")
    originals = contents(tmp_path)
    for out in (tmp_path, tmp_path, tmp_path / "other"):
        correct(tmp_path, out)
        assert table(out, "07_compensated").file.tolist() == sorted(originals)
    assert originals.items() <= contents(tmp_path).items()


def test_a_second_folder_destroys_no_copy_and_inherits_none(tmp_path, correct, crop):
    out = tmp_path / "out"
    for name in ("first/a.png", "first/b.png", "first/c.png", "second/a.png"):
        crop(tmp_path / name)
    (tmp_path / "second" / "b.png").touch()
    correct(tmp_path / "first", out)
    first = contents(out / "compensated")
    correct(tmp_path / "second", out)
    second = contents(out / "compensated")
    assert list(second) == ["a.png"] and second["a.png"] != first["a.png"]
    assert contents(out / "earlier" / "07_1" / "compensated") == first
    assert len(table(out / "earlier" / "07_1", "07_compensated")) == 3


def test_the_same_photographs_replace_their_copies_unless_those_were_edited(
    tmp_path, correct, crop
):
    out = tmp_path / "out"
    crop(tmp_path / "in" / "a.png"), crop(tmp_path / "in" / "b.png")
    correct(tmp_path / "in", out)
    correct(tmp_path / "in", out)
    assert not (out / "earlier").exists()
    (out / "compensated" / "b.png").write_text("retouched by hand")
    correct(tmp_path / "in", out)
    assert contents(out / "earlier") == {"07_1/compensated/b.png": b"retouched by hand"}


def test_a_runs_own_copies_cannot_be_its_input(tmp_path, correct, crop):
    crop(tmp_path / "in" / "a.png")
    correct(tmp_path / "in", tmp_path / "out")
    with pytest.raises(ValueError, match="would overwrite or move"):
        correct(tmp_path / "out" / "compensated", tmp_path / "out")


def test_a_cell_run_again_on_another_folder(tmp_path, crop):
    run = Run("07", tmp_path / "out")
    for name in ("first/a.png", "second/b.png"):
        compensate_photos(run.photos(crop(tmp_path / name).parent), run, aligned=True)
    assert os.listdir(run.out / "compensated") == ["b.png"]
    assert list(contents(run.out / "earlier")) == ["07_1/compensated/a.png"]


def test_scores_on_other_data_are_kept_apart(tmp_path, crop):
    crop(tmp_path / "mine" / "ann" / "1.png")
    for data in (tmp_path / "mine", None):
        run = Run("05", tmp_path)
        run.load(data)
        run.table("table1", pd.DataFrame({"errors": [1]}))
    assert table(tmp_path, "05_table1").data.tolist() == ["synthetic"]
    assert table(tmp_path / "earlier" / "05_1", "05_table1").data.tolist() == ["mine"]


def test_an_out_with_no_ledger(tmp_path, correct, crop):
    """As version 0.1 left it after two folders: its table lists the second one's copies only."""
    out = tmp_path / "out"
    crop(out / "compensated" / "a.png"), crop(out / "compensated" / "=b.png")
    save(out / "figures" / "07_methods.png", np.ones((4, 4)))
    (out / "tables").mkdir()
    (out / "tables" / "07_compensated.csv").write_text("file,error\n'=b.png,\n")
    before = contents(out)
    (out / "tables" / "07_mine.csv").write_text("my own")
    correct(crop(tmp_path / "in" / "a.png").parent, out)
    assert contents(out / "earlier" / "07_1") == before
    assert os.listdir(out / "compensated") == ["a.png"]
    assert (out / "tables" / "07_mine.csv").read_text() == "my own"


@pytest.mark.slow
def test_an_out_that_the_release_really_wrote(tmp_path, photo):
    archive = subprocess.run(["git", "archive", RELEASE], capture_output=True)
    if archive.returncode:
        pytest.skip("needs the repository's history")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(release := tmp_path / "release", filter="data")
    its_own = ["--no-deps", "--target", release, "opencv-contrib-python-headless!=5.0.*"]
    subprocess.run([sys.executable, "-m", "pip", "--quiet", "install", *its_own], check=True)
    pictures, out = tmp_path / "pictures", tmp_path / "pictures" / "results"
    save(pictures / "a.jpg", photo / 255), save(pictures / "b.png", photo[:, ::-1] / 255)
    arguments = ["run", "07", "--photos", str(pictures), "--out", str(out)]
    arguments += ["-p", "people", "synthetic01,synthetic02,synthetic03"]
    command = [sys.executable, "-c", "from faceillum.runner import main; main()", *arguments]
    subprocess.run(command, cwd=release, env=os.environ | {"PYTHONPATH": str(release)}, check=True)
    before = contents(out)
    del before["07_compensation.ipynb"]
    assert {"compensated/a.jpg", "compensated/b.png"} < set(before)

    save(pictures / "a.jpg", photo[20:] / 300), (pictures / "b.png").write_text("broken")
    main(arguments)
    assert contents(out / "earlier" / "07_1") == before
    assert os.listdir(out / "compensated") == ["a.jpg"]
    assert table(out, "07_compensated").file.tolist() == ["a.jpg", "b.png"]
