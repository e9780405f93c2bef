"""What every notebook keeps to."""

import ast
import importlib
import re
import shutil
import subprocess
import symtable
import sys
from pathlib import Path

import nbformat
import pytest

from conftest import same_text
from faceillum.lab.parameters import check
from faceillum.lab.series import defaults, notebooks

ROOT = Path(__file__).parents[1]
BENCHMARKS = sorted(ROOT.glob("notebooks/benchmarks/*.ipynb"))
SERIES = [file for file in notebooks() if file.name < "10"]
SWEEPS = ROOT / "notebooks" / "sweeps.ipynb"
LONGEST_CELL = 24  # lines that are not blank: the aim is about 20


def over(files):
    return pytest.mark.parametrize("notebook", files, ids=lambda file: file.stem)


def code_cells(notebook):
    return [cell for cell in nbformat.read(notebook, 4).cells if cell.cell_type == "code"]


def is_parameters(cell):
    return "parameters" in cell.metadata.get("tags", [])


def is_exercise(cell):
    return bool({"exercise", "answer"} & set(cell.metadata.get("tags", [])))


def settings_of(notebook):
    """The experiment's own parameters, which stand before the first blank line."""
    return re.findall(r"^\w+", code_cells(notebook)[0].source.split("\n\n")[0], re.MULTILINE)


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


@over([*notebooks(), SWEEPS])
def test_only_public_names_are_imported(notebook):
    for module, name in sorted(names_used(notebook)):
        assert name in getattr(importlib.import_module(module), "__all__", []), module


@over([*notebooks(), SWEEPS, *BENCHMARKS])
def test_the_first_cell_of_code_alone_holds_the_parameters(notebook):
    first, *others = code_cells(notebook)
    assert is_parameters(first) and not any(map(is_parameters, others))


@over([*notebooks(), SWEEPS, *BENCHMARKS])
def test_no_cell_is_overlong(notebook):
    cells = [list(filter(str.strip, cell.source.splitlines())) for cell in code_cells(notebook)]
    assert not [lines[0] for lines in cells if len(lines) > LONGEST_CELL]


@over(SERIES)
def test_the_series_asks_a_question_and_asserts_its_answer(notebook):
    lesson = [cell for cell in nbformat.read(notebook, 4).cells if not is_exercise(cell)]
    assert "?" in lesson[0].source
    (start,) = (index for index, cell in enumerate(lesson) if cell.source.startswith("## Answer"))
    answer = "\n".join(cell.source for cell in lesson[start:] if cell.cell_type == "code")
    assert any(isinstance(node, ast.Assert) for node in ast.walk(ast.parse(answer)))
    assert "run.summary(" in answer


@over(SERIES)
def test_the_series_links_to_the_manual_and_ends_with_its_exercises(notebook):
    first, *cells, links = nbformat.read(notebook, 4).cells
    assert "](../docs/data.md#where-to-get-real-data)" in first.source
    kinds = list(map(is_exercise, cells))
    assert kinds == sorted(kinds) and kinds[-1] and links.cell_type == "markdown"


@over(SERIES)
def test_the_settings_come_first_have_a_rule_and_are_never_overwritten(notebook):
    settings, parameters = settings_of(notebook), defaults(notebook)
    assert 2 <= len(settings) <= 4 and parameters["figure_format"] == "png"
    for name in set(settings) - {"donor"}:
        with pytest.raises(ValueError, match=name):
            check(**{name: "many"})
    later = symtable.symtable("\n".join(one.source for one in code_cells(notebook)[1:]), "", "exec")
    bound = {
        one.get_name() for one in later.get_symbols() if one.is_assigned() or one.is_imported()
    }
    assert not bound & set(parameters)


BEYOND_THE_HELPER = re.compile(r"faceillum\.(?:photos|capture|evaluation|portraits)\S*")


def loaded_by(code, folder):
    """What a fresh Python loads of the applications and of portraits/, to run this code."""
    (folder / "cells.py").write_text(f"{code}\nimport sys\nprint('MODULES', *sys.modules)", "utf-8")
    command = [sys.executable, "cells.py"]
    printed = subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout
    return BEYOND_THE_HELPER.findall(printed.split(b"MODULES")[1].decode())


def test_the_names_of_notebooks_1_to_5_load_no_application_and_no_portraits(tmp_path):
    used = set().union(*map(names_used, SERIES[:5])) - {("faceillum.photos", "show_identities")}
    assert not loaded_by("\n".join(f"from {one} import {name}" for one, name in used), tmp_path)


@pytest.mark.slow
def test_running_notebooks_1_to_5_loads_no_application_and_no_portraits(tmp_path, monkeypatch):
    monkeypatch.setenv("MPLBACKEND", "agg")
    cells = [cell.source for notebook in SERIES[:5] for cell in code_cells(notebook)]
    assert not loaded_by("\n".join(cells), tmp_path)


@over([*notebooks(), SWEEPS])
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
