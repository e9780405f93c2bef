import numpy as np
import pandas as pd
import pytest

from faceillum.lab import Run
from faceillum.lab.parameters import as_lamps, as_names

from ..conftest import save
from .outs import table


@pytest.mark.parametrize("value", ["a b,7", "['a b', 7]", " a b; 7 ", ["a b", 7]])
def test_list_parameters(value):
    assert as_names(value) == ["a b", "7"]


@pytest.mark.parametrize(
    "value",
    ["45,20; -30.5,0", "(45°, +20°), (−30.5°, 0°)", [(45, 20), (-30.5, 0)], "45,20;-30.5,0;45,20"],
)
def test_lamps(value):
    assert as_lamps(value) == [(45, 20), (-30.5, 0)]


def test_lamps_from_a_rig(tmp_path):
    (tmp_path / "rig.csv").write_text("azimuth;elevation\n45;20\n-30,5;0\n")
    assert as_lamps(tmp_path / "rig.csv") == [(45, 20), (-30.5, 0)]


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        ({"n": 0}, "n takes a whole number of 1 or more"),
        ({"n": 2.5}, "n takes a whole number"),
        ({"rig": "rgi.csv"}, "rig: no such file"),
        ({"rig": "rig.csv", "n": 3}, "the rig has only 2 positions"),
        ({"environment": "rig.csv"}, "rig.csv is empty, damaged or not an image"),
        ({"reference": "."}, "reference takes one photograph"),
        ({"model": "rig.csv"}, "model takes file.py:function"),
        ({"model": "mine.py:embed"}, "model: no such file"),
        ({"out": "rig.csv/results"}, "out takes a folder"),
        ({"photos": ""}, "photos: no such file"),
        ({"strength": float("nan")}, "strength takes a number from 0 to 1"),
        ({"figure_format": "jpg"}, "figure_format takes png, pdf or svg"),
        ({"threshold": 8}, "threshold takes a number from -1 to 1"),
        ({"threshold": -8, "metric": "cosine"}, "threshold takes a number of 0 or more"),
        ({"aligned": "no"}, "aligned takes True or False"),
        *[({"lamps": text}, "lamps takes") for text in ("45", "0,100", "45,5,20,5", "left")],
    ],
)
def test_bad_parameters_are_refused_at_once(tmp_path, monkeypatch, given, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "rig.csv").write_text("azimuth,elevation\n0,0\n30,0\n30,0\n")
    with pytest.raises((ValueError, FileNotFoundError), match=cause) as refusal:
        Run("04", **{"out": "out"} | given)
    (shown,) = refusal.value._render_traceback_()
    assert cause in shown and "\n" not in shown


def test_the_first_person_named_is_the_example(tmp_path, faces):
    run, asked = Run("01", tmp_path), [faces.names[3], faces.names[1]]
    loaded = run.with_shapes(run.load(None, ",".join(asked)))
    assert loaded.names == asked and loaded.people[0] == asked[0]
    assert run.load(None, "").names == faces.names


def test_every_table_says_what_it_is_from(tmp_path, capsys):
    save(tmp_path / "class" / "ann" / "1.png", np.ones((8, 8)))
    (tmp_path / "class" / "ann" / "2.png").touch()
    run, scores = Run("06", tmp_path), pd.DataFrame({"error": [1.5]})
    faces = run.load(tmp_path / "class")
    assert "2.png is empty" in (said := capsys.readouterr()).out and not said.err
    assert run.table("own", scores) is scores
    run.table("theory", scores, from_data=False)
    run.table("posed", scores, source="Pointing'04")
    run.with_shapes(faces)
    run.table("stand_in", scores)
    names = ["06_own", "06_theory", "06_posed", "06_stand_in_synthetic"]
    sources = [table(tmp_path, name).data.item() for name in names]
    assert sources == ["class", "none", "Pointing'04", "synthetic"]
