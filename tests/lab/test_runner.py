"""The command, on small notebooks of the tests' own wherever the real ones are not the point."""

import json
import os
import subprocess
import sys

import nbformat
import pandas as pd
import papermill
import pytest
from scipy.io import savemat

import faceillum as fi
from faceillum.core.warps import resize
from faceillum.lab.runner import main
from faceillum.lab.series import notebooks, select
from faceillum.portraits import fetch_models

from ..conftest import save
from .outs import contents, earlier, printed, table, write_set

SCORING = """
import sys, time, pandas as pd
from faceillum.core.parallel import each
from faceillum.lab import Run
run = Run("tiny", out)
run.table("score", pd.DataFrame({"python": [sys.executable], "wait": [wait]}), source="nothing")
each(time.sleep, [wait, wait], "Waiting")
"""


@pytest.fixture
def tiny(tmp_path):
    cells = [nbformat.v4.new_code_cell(code) for code in ("wait = 0\nout = 'results'", SCORING)]
    cells[0].metadata.tags = ["parameters"]
    kernel = {"name": "python3", "display_name": "Python", "language": "python"}
    notebook = nbformat.v4.new_notebook(cells=cells, metadata={"kernelspec": kernel})
    nbformat.write(notebook, tmp_path / "tiny.ipynb")
    return str(tmp_path / "tiny.ipynb")


def test_the_series_is_numbered_and_holds_no_benchmark():
    assert [int(file.name[:2]) for file in notebooks()] == list(range(1, len(notebooks()) + 1))
    assert [file.name[:2] for file in select(["10", "1", "01_cone"])] == ["01", "10"]


def test_a_notebook_runs_in_this_python_and_leaves_no_bar(tmp_path, tiny, monkeypatch):
    other = tmp_path / "jupyter" / "kernels" / "python3"
    other.mkdir(parents=True)
    spec = {
        "argv": [str(tmp_path / "another-python")],
        "display_name": "Other",
        "language": "python",
    }
    (other / "kernel.json").write_text(json.dumps(spec))
    monkeypatch.setenv("JUPYTER_DATA_DIR", str(tmp_path / "jupyter"))
    monkeypatch.setenv("JUPYTER_PREFER_ENV_PATH", "0")
    monkeypatch.delenv("TQDM_DISABLE", raising=False)
    main(["run", tiny, "--out", str(tmp_path / "out")])
    assert table(tmp_path / "out", "tiny_score").python.item() == sys.executable
    outputs = nbformat.read(tmp_path / "out" / "tiny.ipynb", 4).cells[-1].outputs
    assert [output.data for output in outputs] == [{"text/plain": "[None, None]"}]


def test_a_run_that_fails_is_saved_and_says_its_lines_in_any_encoding(tmp_path, tiny):
    notebook = nbformat.read(tiny, 4)
    notebook.cells[1].source += "run.say(out)\nrun.fail('over the limit')\nprint('went on')"
    nbformat.write(notebook, tiny)
    command = [sys.executable, "-m", "faceillum", "run", tiny, "--out", tmp_path / "Zdjęcia"]
    variables = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run(command, env=variables, capture_output=True, encoding="cp1252")
    assert done.returncode == 1 and done.stdout.count("Zdj\\u0119cia") == 2
    assert done.stderr.strip() == "faceillum: in notebook tiny: over the limit"
    assert "went on" in printed(tmp_path / "Zdjęcia" / "tiny.ipynb")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-p", "poeple", "a"], "no parameter poeple; did you mean people"),
        (["99"], "no notebook 99"),
        (["--data", "nowhere"], "data: no such file"),
        (["-p", "n", "nine"], "n takes a value like 9"),
        (["-p", "n", "0"], "n takes a whole number of 1 or more"),
        (["-p", "rig", __file__], "needs a header row"),
        (["-p", "lamps", "-45,200"], "lamps takes azimuths"),
    ],
)
def test_mistakes_are_refused_before_anything_runs(tmp_path, arguments, cause):
    with pytest.raises(SystemExit, match=cause):
        main(["run", *arguments, "--out", str(tmp_path / "out")])
    assert not (tmp_path / "out").exists()


def test_edited_notebooks_are_never_overwritten(tmp_path):
    main(["copy", str(tmp_path)])
    (tmp_path / "01_cone.ipynb").write_text("my work")
    (tmp_path / "08_pose.ipynb").unlink()
    main(["copy", str(tmp_path)])
    with pytest.raises(SystemExit, match="would be overwritten"):
        main(["run", "01", "--out", str(tmp_path)])
    assert (tmp_path / "01_cone.ipynb").read_text() == "my work"
    assert all((tmp_path / one.name).exists() for one in notebooks())


def test_models_names_their_folder(capfd):
    main(["models"])
    assert capfd.readouterr().out.strip() == str(fetch_models())


def test_a_cell_added_to_an_executed_notebook_is_kept(tmp_path, tiny, capfd):
    out = tmp_path / "out"
    for _ in range(2):
        main(["run", tiny, "--out", str(out)])
    assert not (out / "earlier").exists()
    notebook = nbformat.read(out / "tiny.ipynb", 4)
    notebook.cells.append(nbformat.v4.new_markdown_cell("My notes"))
    nbformat.write(notebook, out / "tiny.ipynb")
    (out / "tables" / "tiny_score.csv").write_text("my column")
    before = contents(out)
    main(["run", tiny, "--out", str(out)])
    assert contents(earlier(out)) == before
    moved = f"Moved the earlier tables/tiny_score.csv, tiny.ipynb to {earlier(out)}"
    assert capfd.readouterr().out.splitlines()[-1] == moved


def test_a_failure_is_one_line_and_keeps_what_was_finished(tmp_path, tiny):
    with pytest.raises(SystemExit, match="^faceillum: tiny failed: ValueError: sleep length.*$"):
        main(["run", tiny, "--out", str(tmp_path / "out"), "-p", "wait", "-1"])
    assert list(contents(tmp_path / "out", hidden=True)) == ["tables/tiny_score.csv"]


@pytest.mark.slow
def test_plain_papermill_with_text_parameters(tmp_path, faces, album, monkeypatch):
    monkeypatch.setenv("FACEILLUM_MODELS", str(fetch_models()))
    monkeypatch.setenv("HOME", str(tmp_path))
    write_set(tmp_path / "set", faces.of(*faces.names[:4]))
    save(tmp_path / "2024" / "=Eileen.png", fi.read_image(album / "été 2024" / "Zoë.JPG"))
    parameters = {
        "data": "~/set/list.csv",
        "people": "[synthetic01, synthetic03]",
        "gallery": 2024,
        "photos": str(album),
    }
    papermill.execute_notebook(notebooks()[4], tmp_path / "out.ipynb", parameters, cwd=tmp_path)
    errors = table(tmp_path / "results", "05_table1")
    assert list(errors) == ["method", "subset", "errors", "total", "data"]
    assert set(errors.groupby("method").total.sum()) == {90} and set(errors.data) == {"list.csv"}
    assert table(tmp_path / "results", "05_identities").person.iloc[-1] == "'=Eileen"


@pytest.mark.slow
def test_photographs_and_a_set_with_no_lights(tmp_path, faces, album, capfd):
    rows = [resize(image, (32, 32)).ravel("F") for image in faces.images[:192:5]]
    savemat(tmp_path / "set.mat", {"X": rows, "Y": faces.people[:192:5].tolist()})
    chosen, out = ["06", "07", "08", "10"], tmp_path / "out"
    inputs = ["--data", str(tmp_path / "set.mat"), "--photos", str(album)]
    main(["run", *chosen, *inputs, "--out", str(out)])
    closing = capfd.readouterr().out.splitlines()[-2]
    assert closing == f"2 of 4 photographs failed; every reason is in {out}/tables/10_faces.csv"
    for notebook in select(chosen):
        assert "2 of 4 photographs failed" in printed(out / notebook.name)
    for name in ("06_lights", "07_compensated", "08_yaw", "10_faces"):
        assert (table(out, name).error != "").tolist() == [False, True, True, False]
    assert contents(out / "compensated") == contents(out / "corrected") != {}
    for file in (out / "tables").iterdir():
        assert {"file", "data"} & set(pd.read_csv(file))


@pytest.mark.slow
def test_a_cluster_gives_the_same_outputs(tmp_path, album):
    from distributed import Client, LocalCluster, get_task_stream

    arguments = [
        "run",
        "02",
        "10",
        "--photos",
        str(album),
        "-p",
        "gallery",
        str(album / "été 2024"),
    ]
    arguments += ["-p", "people", "synthetic01,synthetic02,synthetic03", "-p", "lamps", "-45,20"]
    here, there = tmp_path / "here", tmp_path / "there"
    main([*arguments, "--out", str(here)])
    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    )
    with cluster, Client(cluster), get_task_stream() as tasks:
        main([*arguments, "--out", str(there), "-p", "scheduler", cluster.scheduler_address])
    assert len({task["worker"] for task in tasks.data if "as_worker" in str(task["key"])}) == 2
    for folder in ("tables", "relit", "sheets"):
        assert contents(here / folder) == contents(there / folder) != {}
