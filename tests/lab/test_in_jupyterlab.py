"""A refusal on a used kernel, in a real JupyterLab."""

import shutil

import pytest

from ..photos.jupyterlab import PANEL, Tab, browser, lab, type_parameters  # noqa: F401  (fixtures)

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH"),
]

TWO = "people = 'synthetic01,synthetic02'"
MODEL = "def embed(images):\n    return [image[::8, ::8].ravel() - 100.0 for image in images]"
# What makes the run short, what is typed next, and part of the reason for refusing that.
CASES = {
    "04_nine_lights": (f"{TWO}; n = 3", "rig = 'rig.csv'", "only 2 positions can be used"),
    "05_recognition": (f"{TWO}; rays = 20", "people = 'nobody'", "no person named"),
    "11_your_capture": ("", "capture = 'empty'", "empty"),
    "12_your_model": ("model = 'mine.py:embed'; aligned = True; lamps = '45,0'", "", "mine.py"),
}


def code_cells(tab):
    cells = enumerate(tab.page.evaluate(f"{PANEL}.content.model.toJSON().cells"))
    return {index: cell for index, cell in cells if cell["cell_type"] == "code"}


def outputs(tab):
    return [output for cell in code_cells(tab).values() for output in cell["outputs"]]


def errors(tab):
    return ["\n".join(output["traceback"]) for output in outputs(tab) if "traceback" in output]


def results(tab):
    """How many figures and tables are shown."""
    return sum(bool({"image/png", "text/html"} & {*one.get("data", ())}) for one in outputs(tab))


def run_all_with(tab, parameters):
    cell = f"{PANEL}.content.model.cells.get({min(code_cells(tab))}).sharedModel"
    tab.page.evaluate(f"text => {cell}.setSource(text)", parameters)
    tab.run_all()
    tab.wait_until_idle()


def written(folder):
    return {file: file.stat().st_mtime_ns for file in folder.glob("results/**/*.*")}


@pytest.mark.parametrize("name", CASES)
def test_nothing_of_the_last_run_follows_a_refusal_until_it_is_mended(browser, lab, name):  # noqa: F811
    (short, bad, reason), folder = CASES[name], lab[1]
    (folder / "rig.csv").write_text("azimuth,elevation\n0,0\n40,0\n180,0\n")
    (folder / "empty").mkdir(exist_ok=True)
    (folder / "mine.py").write_text(MODEL)
    type_parameters(folder / f"{name}.ipynb", short)
    with Tab(browser, lab, name) as tab:
        good = next(iter(code_cells(tab).values()))["source"]
        run_all_with(tab, good)
        before, shown = written(folder), results(tab)
        assert shown and not errors(tab)

        (folder / "mine.py").write_text(MODEL.replace("):", ")"))
        run_all_with(tab, f"{good}\n{bad}")
        tab.screenshot("refused")
        cells = code_cells(tab)
        refused = min(index for index in cells if "traceback" in str(cells[index]["outputs"]))
        for index in (index for index in cells if index > refused):  # one by one
            tab.page.evaluate(f"({PANEL}).content.activeCellIndex = {index}")
            tab.command("notebook:run-cell")
        first, *later = errors(tab)
        assert reason in first and "Traceback" not in first
        assert later and all(line.startswith("Not run.") and reason in line for line in later)
        assert written(folder) == before
        assert results(tab) == (name == "05_recognition")  # its table of two built-in heads

        (folder / "mine.py").write_text(MODEL)
        run_all_with(tab, good)
        assert not errors(tab) and results(tab) == shown
