"""What every notebook keeps to, and notebooks 01-05 on data that are not like Yale B."""

import ast
import importlib
import re
import shutil
import subprocess
import sys
from pathlib import Path

import cv2
import matplotlib
import nbformat
import numpy as np
import pandas as pd
import pytest

import faceillum as fi
from conftest import same_text
from faceillum.cones import cone_residuals
from faceillum.core import resize, to_gray
from faceillum.lab import Run, open_rig, show_identities, show_lights, with_our_crops
from faceillum.lab import notebook as notebook_module
from faceillum.lab.series import notebooks, select

ROOT = Path(__file__).parents[1]
BENCHMARKS = sorted(ROOT.glob("notebooks/benchmarks/*.ipynb"))
LONGEST_CELL = 24  # lines that are not blank: the aim is about 20


def over(files):
    return pytest.mark.parametrize("notebook", files, ids=lambda file: file.stem)


def code_cells(notebook):
    return [cell for cell in nbformat.read(notebook, 4).cells if cell.cell_type == "code"]


def is_parameters(cell):
    return "parameters" in cell.metadata.get("tags", [])


def names_used(notebook):
    """(module, name) for all that a notebook takes from faceillum."""
    source = "\n".join(cell.source for cell in code_cells(notebook))
    nodes, modules, used = list(ast.walk(ast.parse(source))), {}, set()
    for node in nodes:
        if isinstance(node, ast.Import):
            modules |= {alias.asname or alias.name: alias.name for alias in node.names}
        elif isinstance(node, ast.ImportFrom):
            for alias in node.names:
                path = ROOT.joinpath(*node.module.split("."), alias.name)
                if path.is_dir() or path == ROOT / "faceillum" / "classifiers":
                    modules[alias.asname or alias.name] = f"{node.module}.{alias.name}"
                else:
                    used.add((node.module, alias.name))
    for node in nodes:
        if isinstance(node, ast.Attribute) and getattr(node.value, "id", None) in modules:
            used.add((modules[node.value.id], node.attr))
    return {(module, name) for module, name in used if module.split(".")[0] == "faceillum"}


@over(notebooks())
def test_only_documented_names_are_imported(notebook):
    code = re.findall(
        r"```.*?```|`[^`]+`", (ROOT / "docs" / "api.md").read_text("utf-8"), re.DOTALL
    )
    documented = set(re.findall(r"\w+", " ".join(code)))
    undocumented = []
    for module, name in sorted(names_used(notebook)):
        public = getattr(importlib.import_module(module), "__all__", [])
        if name not in public or name not in documented:
            undocumented.append(f"{module}.{name}")
    assert not undocumented


@over(notebooks() + BENCHMARKS)
def test_the_first_cell_of_code_alone_holds_the_parameters(notebook):
    first, *others = code_cells(notebook)
    assert is_parameters(first) and not any(map(is_parameters, others))


@over(notebooks() + BENCHMARKS)
def test_no_cell_is_overlong(notebook):
    cells = [list(filter(str.strip, cell.source.splitlines())) for cell in code_cells(notebook)]
    assert not [lines[0] for lines in cells if len(lines) > LONGEST_CELL]


@over([file for file in notebooks() if file.name < "10"])
def test_the_series_asks_a_question_and_asserts_its_answer(notebook):
    cells = nbformat.read(notebook, 4).cells
    assert "?" in cells[0].source and cells[-1].cell_type == "markdown"
    assert any("assert " in cell.source for cell in code_cells(notebook))


@over(notebooks())
def test_saved_tables_are_tidy(notebook):
    outputs = [output for cell in code_cells(notebook) for output in cell.outputs]
    shown = [one.get("text") or one.get("data", {}).get("text/plain", "") for one in outputs]
    assert not re.findall(r"\bnan\b|-0\.0+\b", " ".join(shown), re.IGNORECASE)
    assert not [output for output in outputs if output.get("name") == "stderr"]


@pytest.mark.parametrize(
    ("saved", "found", "exactly", "approximately"),
    [
        ("99.2%", "99.1%", True, True),
        ("99.2%", "98.8%", False, True),
        ("99.2%", "85.0%", False, False),
        ("0 0 0", "3 3 3", False, False),
        ("0 0 0", "0 0 1", False, False),
        ("0.0 0.0", "0.0  0.7", False, False),
        ("0.0 1.5e-07", "-0.0  1.6e-07", True, True),
        ("21 errors", "22 errors", False, True),
        ("21 errors", "24 errors", False, False),
        ("yaleB01", "yaleB02", False, False),
        ("True", "False", False, False),
    ],
)
def test_nbval_forgives_only_small_changes(saved, found, exactly, approximately):
    assert same_text(saved, found, approximate=False) == exactly
    assert same_text(saved, found, approximate=True) == approximately


@pytest.mark.slow
def test_nbval_uses_those_tolerances(tmp_path):
    cells = []
    for found, tags in [("99.3", []), ("98.8", []), ("98.8", ["approximate"])]:
        cell = nbformat.v4.new_code_cell(f"print('{found}%')", execution_count=len(cells) + 1)
        cell.metadata.tags, cell.outputs = tags, [nbformat.v4.new_output("stream", text="99.2%\n")]
        cells.append(cell)
    nbformat.write(nbformat.v4.new_notebook(cells=cells), tmp_path / "changed.ipynb")
    shutil.copy(ROOT / "conftest.py", tmp_path)
    command = [sys.executable, "-m", "pytest", "--nbval", "--nbval-current-env", "changed.ipynb"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "1 failed, 2 passed" in result.stdout and "Cell 1" in result.stdout


@pytest.fixture
def execute(tmp_path, monkeypatch, capsys, faces):
    """Run a notebook's cells here, each of them twice, on small copies of some photographs."""

    def run(number, data, **parameters):
        def load(path=None):
            source = faces.of(*faces.names[:2]) if path is None else data
            images = np.array([resize(image, (48, 42)) for image in source.images])
            return fi.Faces(images, source.people, source.lights, synthetic=path is None)

        monkeypatch.setattr(notebook_module, "load_faces", load)
        first, *others = code_cells(select([number])[0])
        names = {}
        (tmp_path / "somewhere").mkdir(exist_ok=True)
        exec(first.source, names)
        names |= {"data": str(tmp_path / "somewhere"), "out": str(tmp_path), **parameters}
        with matplotlib.rc_context({"backend": "agg", "savefig.dpi": 20}):
            for cell in others:
                exec(cell.source, names)
                exec(cell.source, names)
        return names, capsys.readouterr().out

    return run


def unusual(faces, kind):
    few = faces.of(*faces.names[:3])
    light = np.arange(len(few)) % 64
    return {
        "no lights": fi.Faces(few.images[::5], few.people[::5]),
        "one person": few.of(few.names[0]),
        "three lights": few[np.isin(light, [2, 30, 33])],
        "no frontal light": few[(few.subsets >= 3) & (light % 3 == 0)],
        "lit from behind": few[few.subsets == 5],
        "one photograph each": few[few.nearest()],
    }[kind]


@pytest.mark.slow
@pytest.mark.filterwarnings("error::RuntimeWarning", "error::UserWarning")
@pytest.mark.parametrize(
    ("kind", "numbers"),
    [
        ("no lights", ["01", "05"]),
        ("one photograph each", ["05"]),
        ("lit from behind", ["05"]),
        ("no frontal light", ["01", "05"]),
        ("one person", ["01", "03", "04", "05"]),
        ("three lights", ["01", "02", "03", "04", "05"]),
    ],
)
def test_unusual_data(execute, faces, tmp_path, kind, numbers):
    has_shapes = kind not in ("no lights", "one photograph each", "lit from behind")
    for number in numbers:
        _, printed = execute(number, unusual(faces, kind))
        assert not re.search(r"\bnan\b", printed, re.IGNORECASE)
        assert ("stand in" in printed) == (not has_shapes)
    assert (tmp_path / "tables" / "05_table1.csv").exists() == has_shapes
    if kind != "one photograph each":
        scored = pd.read_csv(tmp_path / "tables" / "05_one_photograph.csv")
        data = unusual(faces, kind)
        assert set(scored.groupby("method").total.sum()) == {len(data) - len(data.names)}
        assert set(scored.data) == {"somewhere"}


@pytest.mark.slow
def test_a_rig_keeps_its_columns_and_angles_and_the_first_person_is_the_example(
    execute, faces, tmp_path
):
    rig = tmp_path / "rig.csv"
    rig.write_text("Lamp;azimuth;elevation\n007;0;0\nB;60;0\nC;300;0\nD;0;50\nE;0;-40\nF;0;0\n")
    people = "synthetic02,synthetic01"
    names, said = execute("04", faces.of(*faces.names[:3]), n=5, rig=str(rig), people=people)
    table = pd.read_csv(tmp_path / "tables" / "04_lights.csv", dtype={"Lamp": str})
    assert dict(zip(table.Lamp, table.azimuth)) == {"007": 0, "B": 60, "C": 300, "D": 0, "E": 0}
    assert table.set_index("Lamp")["right (m)"]["C"] == 1.73
    assert names["surface"] is names["surfaces"]["synthetic02"]
    missed = cone_residuals(names["surface"], [names["lights"]])[0]
    reported = float(re.search(r"5 lights in your rig miss ([\d.]+)%", said)[1])
    assert reported == pytest.approx(100 * missed, rel=0.2)  # of both people, and of one
    assert str(tmp_path / "tables" / "04_lights.csv") in said
    assert "position 6 (Lamp F, azimuth 0.0, elevation 0.0) repeats position 1" in said


def test_a_rig_with_too_few_usable_positions_names_the_others(surface, tmp_path):
    (rig := tmp_path / "rig.csv").write_text("lamp,azimuth,elevation\nA,0,0\nB,180,0\nC,360,0\n")
    with pytest.raises(ValueError, match=r"only 1 .* 2 \(lamp B.*black.* 3 \(lamp C.*repeats"):
        open_rig(Run("04", tmp_path), rig, [surface], 2)


def test_a_set_in_another_framing_is_left_out_and_ours_is_kept(faces, photo, tmp_path, capsys):
    run, two = Run("06", tmp_path), faces.of(*faces.names[:2])
    assert len(with_our_crops(run, two, people=2)) == len(two) and not run.stand_in
    loose = resize(to_gray(photo), (112, 112))
    theirs = fi.Faces(np.stack([loose] * len(two)), two.people, two.lights)
    assert with_our_crops(run, theirs, people=2).synthetic and run.stand_in
    show_lights(run, theirs, None, False)
    assert "cropped as Yale B's" in capsys.readouterr().out and not list(tmp_path.rglob("*.csv"))


@pytest.mark.filterwarnings("error")
def test_photographs_that_fail_leave_blanks_and_no_warning(faces, album, tmp_path, capsys):
    run = Run("05", tmp_path)
    show_identities(run, faces, album / "été 2024", album, False, 0.08, None)
    shown = capsys.readouterr().out
    assert "2 of 4 photographs failed" in shown and not re.search("nan|<NA>", shown, re.IGNORECASE)


@pytest.mark.parametrize(
    ("number", "parameters"), [("04", {"n": 0}), ("04", {"n": 593}), ("03", {"size": 12})]
)
def test_bad_parameters_are_refused_before_the_data_are_read(execute, number, parameters):
    with pytest.raises(ValueError, match=str(*parameters.values())):
        execute(number, None, **parameters)


@pytest.mark.slow
@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("columns", [[40, 90], [0, 127]], ids=["two lamps", "backlit"])
def test_a_probe_that_is_nearly_all_black_is_well_exposed(execute, faces, tmp_path, columns):
    probe = np.zeros((64, 128, 3), np.float32)
    probe[28, columns] = 5000
    cv2.imwrite(str(tmp_path / "probe.hdr"), probe)
    names, _ = execute("02", faces.of(faces.names[0]), environment=str(tmp_path / "probe.hdr"))
    for turn in (0, 90, 180):
        pictures = names["turn_environment"](turn)
        assert pictures["Environment"].max() > 0.9
        assert pictures["Face"].max() > 0.7 and np.mean(pictures["Face"] == 1) < 0.01
