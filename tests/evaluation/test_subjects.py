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


def test_a_list_of_pairs_on_a_cluster(run, tmp_path):
    from distributed import Client, LocalCluster, get_task_stream

    (tmp_path / "pairs.txt").write_text("2\nAnn 1 2\nBob 1 2\nAnn 1 Bob 2\nBob 1 Ann 1\n")
    options = {"host": "127.0.0.1", "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with LocalCluster(n_workers=1, threads_per_worker=2, **options) as cluster:
        given = ["-p", "pairs", str(tmp_path / "pairs.txt")]
        with Client(cluster), get_task_stream() as tasks:
            table = run("embed", *given, "-p", "scheduler", cluster.scheduler_address)
    assert len(tasks.data) >= 10 and table("rates").equal_error_rate[0] == 0


def test_a_model_that_raises(run):
    with pytest.raises(SystemExit, match="model failed on Ann/Ann_0001.png.*no weights"):
        run("broken")
