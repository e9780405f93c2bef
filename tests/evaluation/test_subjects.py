"""Notebook 12, as the command runs it."""

from pathlib import Path

import nbformat
import pandas as pd
import pytest
from nbclient import NotebookClient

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
        places = ["-p", "photos", str(tmp_path / "people"), "--out", str(tmp_path / "out")]
        main(["run", "12", *places, "-p", "model", f"{tmp_path}/mine.py:{function}", *options])
        return lambda name: pd.read_csv(tmp_path / "out" / "tables" / f"12_{name}.csv")

    return run


def test_a_users_model_and_folder(run, capfd):
    table = run("embed")
    assert table("lamps").faces.tolist() == [4] * 28 and table("rates").rank_one[0] == 1
    assert table("photographs").error.notna().tolist() == [False] * 4 + [True]
    assert table("rates").false_rejections.isna().all()
    assert "Too few pairs" in capfd.readouterr().out


def test_a_list_of_pairs_on_a_cluster(run, tmp_path):
    from distributed import Client, LocalCluster, get_task_stream

    (tmp_path / "pairs.txt").write_text("2\nAnn 1 2\nBob 1 2\nAnn 1 Bob 2\nBob 1 Ann 1\n")
    options = {"host": "127.0.0.1", "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with LocalCluster(n_workers=1, threads_per_worker=2, **options) as cluster:
        given = ["-p", "pairs", str(tmp_path / "pairs.txt")]
        with Client(cluster), get_task_stream() as tasks:
            table = run("embed", *given, "-p", "scheduler", cluster.scheduler_address)
    assert len(tasks.data) >= 5 and table("rates").equal_error_rate[0] == 0


def test_a_model_that_raises(run):
    message = "model failed on Ann/Ann_0001.png.*no weights\n.*mine.py., line 7"
    with pytest.raises(SystemExit, match=message):
        run("broken")


def test_groups_a_baseline_and_a_limit(run, tmp_path):
    rows = [
        f"people/{who}/{who}_000{k}.png;{who};camera {k}" for who in ("Ann", "Bob") for k in "12"
    ]
    (tmp_path / "list.csv").write_text("\n".join(["file;person;Camera", *rows]))
    given = {"photos": tmp_path / "list.csv", "groups": "Camera", "lamps": "0,15; 90,0"}
    given |= {"threshold": 0.1, "metric": "cosine", "baseline": f"{tmp_path}/mine.py:embed"}
    options = [str(word) for pair in given.items() for word in ("-p", *pair)]
    with pytest.raises(SystemExit, match="over the limit of 10%"):
        run("embed", *options, "-p", "max_false_rejections", "0.1")
    tables = {file.stem[3:]: pd.read_csv(file) for file in tmp_path.glob("out/tables/*.csv")}
    assert tables["groups"].group.tolist() == ["camera 1", "camera 2"]
    assert tables["lamps"].azimuth.tolist() == [0, 90] and not tables["summary"].passed[0]
    assert tables["comparison"].false_rejections.tolist() == [0, 0]
    for table in tables.values():
        assert table.model.str.endswith("mine.py:embed").all()
        assert table.data.str.endswith("list.csv").all()


def test_a_cells_function_is_used_and_a_corrected_file_is_read_again(tmp_path):
    notebook = nbformat.read(Path(__file__).parents[2] / "notebooks" / "12_your_model.ipynb", 4)
    parameters, setup, audit = [cell.source for cell in notebook.cells if "outputs" in cell][:3]
    model = "def embed(images): return [[1] * {} for image in images]"
    steps = [parameters, "aligned, lamps, processes = True, '40,0', 1", model.format(2), setup]
    for size in (2, 3, 4):
        steps += [audit, f"assert report.embeddings.shape[2] == {size}", "model = 'mine.py:embed'"]
        steps.append(f"with open('mine.py', 'w') as file: file.write('{model.format(size + 1)}')")
    notebook.cells = list(map(nbformat.v4.new_code_cell, steps))
    NotebookClient(notebook, resources={"metadata": {"path": tmp_path}}).execute()
