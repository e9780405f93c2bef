"""Notebook 12, as the command runs it."""

import pandas as pd
import pytest

import faceillum as fi
from faceillum.data import portrait
from faceillum.lab.runner import main

from ..conftest import save

pytestmark = pytest.mark.slow
MODEL = """
def embed(images):
    assert all(image.dtype == "uint8" and image.shape[2] == 3 for image in images)
    return [image[60:220:8, 80:200:8].ravel() - image.mean() for image in images]

def broken(images):
    raise RuntimeError("no weights")
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "mine.py").write_text(MODEL)
    for seed, name in enumerate(["Ann", "Bob"]):
        for number in (1, 2):
            photo = portrait(seed, light=fi.direction(0, 10 * number))
            save(tmp_path / "people" / name / f"{name}_000{number}.png", photo)
    (tmp_path / "people" / "Bob" / "Bob_0003.png").touch()

    def run(function, *options):
        places = ["--photos", str(tmp_path / "people"), "--out", str(tmp_path / "out")]
        main(["run", "12", *places, "-p", "model", f"{tmp_path}/mine.py:{function}", *options])
        return lambda name: pd.read_csv(tmp_path / "out" / "tables" / f"12_{name}.csv")

    return run


def test_a_users_model_and_folder(run, capsys):
    table = run("embed")
    assert table("lamps").faces.tolist() == [4] * 28 and table("rates").rank_one[0] == 1
    assert table("photographs").error.notna().tolist() == [False] * 4 + [True]
    assert table("rates").false_rejections.isna().all()
    assert "Too few pairs" in capsys.readouterr().out


def test_a_model_that_raises(run):
    with pytest.raises(SystemExit, match="model failed on Ann/Ann_0001.png.*no weights"):
        run("broken")
