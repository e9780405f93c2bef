import os
import re
import shutil
import signal
import subprocess
import sys
import time
import tomllib
from pathlib import Path

import nbformat
import numpy as np
import pandas as pd
import papermill
import pytest
import yaml
from scipy.io import savemat

import faceillum as fi
from faceillum.core.warps import resize
from faceillum.lab.runner import defaults, main, notebooks

from ..conftest import save

ROOT = Path(__file__).parents[2]


def contents(folder):
    return {file: file.read_bytes() for file in folder.rglob("*") if file.is_file()}


def printed(notebook):
    outputs = [
        output for cell in nbformat.read(notebook, 4).cells for output in cell.get("outputs", [])
    ]
    assert not [output.text for output in outputs if output.get("name") == "stderr"]
    return "".join(output.get("text", "") for output in outputs)


def write_set(folder, faces, lights=True):
    """A CSV data set, at half size."""
    files = [
        save(folder / f"{index}.png", resize(image, (96, 84))).name
        for index, image in enumerate(faces.images)
    ]
    angles = dict(zip(["azimuth", "elevation"], fi.angles(faces.lights))) if lights else {}
    pd.DataFrame({"file": files, "person": faces.people} | angles).to_csv(
        folder / "list.csv", index=False
    )
    return str(folder / "list.csv")


def test_plain_papermill_with_text_parameters(tmp_path, faces, album, monkeypatch):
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
    table = pd.read_csv(tmp_path / "results" / "tables" / "05_table1.csv")
    assert table.columns.tolist() == ["method", "subset", "errors", "total"]
    assert table.groupby("method").total.sum().tolist() == [90] * 9
    assert (
        pd.read_csv(tmp_path / "results" / "tables" / "05_identities.csv").person.iloc[-1]
        == "'=Eileen"
    )


def test_a_rig_of_ones_own(tmp_path):
    (tmp_path / "rig.csv").write_text("azimuth;elevation\n0;0\n60;0\n-60;0\n0;50\n0;-40\n5;5\n")
    main(
        [
            "run",
            "4",
            "--out",
            str(tmp_path),
            "-p",
            "people",
            "synthetic02",
            "-p",
            "n",
            "5",
            "-p",
            "rig",
            str(tmp_path / "rig.csv"),
        ]
    )
    lights = pd.read_csv(tmp_path / "tables" / "04_lights.csv")
    assert len(lights) == 5 and {(60, 0), (-60, 0), (0, 50), (0, -40)} < set(
        zip(lights.azimuth, lights.elevation)
    )


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["-p", "poeple", "a"], "no parameter poeple; did you mean people"),
        (["09"], "no notebook 09"),
        (["--data", "nowhere"], "data: no such file"),
        (["04", "-p", "n", "nine"], "n takes a value like 9"),
    ],
)
def test_mistakes_are_refused_before_anything_runs(tmp_path, arguments, cause):
    with pytest.raises(SystemExit, match=cause):
        main(["run", *arguments, "--out", str(tmp_path / "out")])
    assert not (tmp_path / "out").exists()


def test_failed_and_interrupted_runs_leave_earlier_results(tmp_path):
    main(["run", "01", "--out", str(tmp_path)])
    before = contents(tmp_path)
    with pytest.raises(SystemExit, match="01_cone failed: ValueError: no person named"):
        main(["run", "01", "--out", str(tmp_path), "-p", "people", "nobody"])
    for stop in (signal.SIGINT, signal.SIGTERM):
        command = [Path(sys.executable).with_name("faceillum"), "run", "01", "--out", tmp_path]
        process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
        while process.poll() is None and not list(tmp_path.glob(".running-*/figures/*")):
            time.sleep(0.02)
        process.send_signal(stop)
        assert re.search("01_cone.*interrupted", process.communicate()[1]) and process.returncode
    assert contents(tmp_path) == before


def test_edited_notebooks_are_never_overwritten(tmp_path):
    main(["copy", str(tmp_path)])
    (tmp_path / "01_cone.ipynb").write_text("my work")
    (tmp_path / "08_pose.ipynb").unlink()
    main(["copy", str(tmp_path)])
    with pytest.raises(SystemExit, match="would be overwritten"):
        main(["run", "01", "--out", str(tmp_path)])
    assert (tmp_path / "01_cone.ipynb").read_text() == "my work" and len(contents(tmp_path)) == 8


def test_a_changed_number_fails_nbval(tmp_path):
    notebook = nbformat.read(notebooks()[1], 4)
    last = next(
        index for index, cell in enumerate(notebook.cells) if "99.22" in str(cell.get("outputs"))
    )
    notebook.cells = notebook.cells[: last + 1]
    (tmp_path / "changed.ipynb").write_text(nbformat.writes(notebook).replace("87.50", "86.50"))
    shutil.copy(ROOT / "conftest.py", tmp_path)
    command = [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", "changed.ipynb"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "1 failed" in result.stdout and "86.50" in result.stdout


def test_the_manual_lists_every_parameter():
    manual = (ROOT / "docs" / "parameters.md").read_text()
    assert not {
        name for notebook in notebooks() for name in defaults(notebook) if f"`{name}`" not in manual
    }


def test_the_readme_example(tmp_path, photo, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    save(tmp_path / "portrait.jpg", photo / 255)
    exec(re.search(r"```python\n(.*?)```", (ROOT / "README.md").read_text(), re.DOTALL)[1], {})
    assert (
        fi.read_image("relit.png", color=True).shape == photo.shape
        and "azimuth" in capsys.readouterr().out
    )


def test_environment_yml_matches_pyproject():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    environment = yaml.safe_load((ROOT / "environment.yml").read_text())
    wanted = " ".join(
        [
            f"python{project['requires-python']}",
            *project["dependencies"],
            *project["optional-dependencies"]["test"],
        ]
    )
    wanted = wanted.replace("opencv-contrib-python-headless", "py-opencv").replace(
        "matplotlib", "matplotlib-base"
    )
    assert set(environment["dependencies"]) == {*wanted.split(), "pip", "hatchling"}
    assert environment["channels"] == ["conda-forge", "nodefaults"]


def test_importing_loads_nothing_heavy():
    code = "import faceillum, sys; print({'numba', 'sklearn', 'cv2', 'pandas'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


@pytest.mark.slow
def test_batches_of_photographs(tmp_path, album):
    folder = shutil.copytree(album, tmp_path / "album")
    originals = contents(folder)
    save(folder / "results" / "compensated" / "earlier.png", np.ones((9, 9)))
    main(["run", "06", "07", "08", "--photos", str(folder), "--out", str(folder / "results")])
    lights, yaws = (
        pd.read_csv(folder / "results" / "tables" / name)
        for name in ("06_lights.csv", "08_yaw.csv")
    )
    assert lights.columns[:4].tolist() == ["file", "azimuth", "elevation", "error"]
    assert yaws.columns.tolist() == ["file", "yaw", "error"] and yaws.error.notna().tolist() == [
        False,
        True,
        True,
        False,
    ]
    assert (folder / "results" / "compensated" / "été 2024" / "Zoë.JPG").exists()
    assert originals.items() <= contents(folder).items()
    with pytest.raises(SystemExit, match="would overwrite"):
        main(
            [
                "run",
                "07",
                "--photos",
                str(folder / "results" / "compensated"),
                "--out",
                str(folder / "results"),
            ]
        )


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["no lights", "other lights", "three lights", "one person"])
def test_unusual_data_sets(tmp_path, faces, kind):
    few = faces.of(*faces.names[:3])
    if kind == "no lights":
        rows = [resize(image, (32, 32)).ravel("F") for image in few.images[::5]]
        savemat(
            data := str(tmp_path / "set.mat"), {"fea": rows, "gnd": np.repeat([1, 2, 3], 64)[::5]}
        )
    elif kind == "one person":
        data = write_set(tmp_path / "set", faces.of(faces.names[0]))
    else:
        wide = np.flatnonzero(few.subsets[:64] >= 3)[
            : 3 if kind == "three lights" else None : 1 if kind == "three lights" else 4
        ]
        wide = np.r_[wide[:2], 30] if kind == "three lights" else wide
        data = write_set(tmp_path / "set", few[np.isin(np.arange(len(few)) % 64, wide)])
    main(["run", "--data", data, "--out", str(tmp_path / "out")])
    said = [printed(tmp_path / "out" / notebook.name) for notebook in notebooks()]
    stand_ins = {"no lights": [1, 2, 3, 4, 6, 7, 8], "one person": [6, 7, 8]}.get(kind, [])
    assert [
        number for number, text in enumerate(said, 1) if "synthetic people stand in" in text
    ] == stand_ins
    assert (tmp_path / "out" / "tables" / "05_table1.csv").exists() == (kind != "no lights")


@pytest.mark.slow
def test_a_cluster_gives_the_same_tables(tmp_path, album):
    from distributed import Client, LocalCluster, get_task_stream

    arguments = [
        "run",
        "02",
        "03",
        "05",
        "06",
        "--photos",
        str(album),
        "-p",
        "people",
        "synthetic01,synthetic02,synthetic03",
    ]
    main([*arguments, "--out", str(tmp_path / "here")])
    cluster = LocalCluster(
        n_workers=2,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
    )
    with cluster, Client(cluster), get_task_stream() as tasks:
        main(
            [
                *arguments,
                "--out",
                str(tmp_path / "there"),
                "-p",
                "scheduler",
                cluster.scheduler_address,
            ]
        )
    assert len({task["worker"] for task in tasks.data}) == 2
    assert sorted(os.listdir(tmp_path / "here" / "tables")) == sorted(
        os.listdir(tmp_path / "there" / "tables")
    )
    for table in (tmp_path / "here" / "tables").iterdir():
        pd.testing.assert_frame_equal(
            pd.read_csv(table), pd.read_csv(tmp_path / "there" / "tables" / table.name)
        )
