"""Every public function and widget on all cores, at the usual size and at ten times that."""

import json
import re
import subprocess
import sys
import time

import nbformat
import papermill
import pytest

import faceillum as fi
from faceillum.core.warps import resize
from faceillum.lab.series import notebooks
from faceillum.shading.heads import head

from .conftest import best_time, peak_megabytes, record

SLOWEST_REDRAW = 0.06  # seconds; docs/performance.md has the measured figure
MOVE_CONTROLS = """
import json, time, ipywidgets
slowest = 0
for control in list(ipywidgets.widgets.widget._instances.values()):
    if isinstance(control, ipywidgets.IntSlider | ipywidgets.FloatSlider):
        for step in range(7):
            start = time.perf_counter()
            control.value = control.min + (control.max - control.min) * step / 6
            slowest = max(slowest, time.perf_counter() - start)
print(json.dumps(slowest))
"""


def measure(job, *works):
    row = {}
    for size, work in zip(["usual", "large"], works):
        row |= {f"{size} (ms)": 1000 * best_time(work, 0.3), f"{size} (MB)": peak_megabytes(work)}
    record("functions", job=job, **row)


def test_import():
    measure(
        "start Python and import",
        lambda: subprocess.run([sys.executable, "-c", "import faceillum"], check=True),
    )


def test_large_faces(faces, surface):
    shapes, known = [surface, surface.resized((607, 531))], faces[:64][faces.subsets[:64] == 1]
    stacks = [known.images, [resize(image, (607, 531)) for image in known.images]]
    jobs = {
        "render, 64 lights": (lambda shape: fi.render(shape, faces.lights[:64]), shapes),
        "harmonic_images": (fi.harmonic_images, shapes),
        "choose_lights": (fi.choose_lights, shapes),
        "photometric_stereo": (lambda stack: fi.photometric_stereo(stack, known.lights), stacks),
        "estimate_light, aligned": (
            lambda stack: fi.estimate_light(stack[1], aligned=True),
            stacks,
        ),
        "compensate, aligned": (lambda stack: fi.compensate(stack[1], aligned=True), stacks),
    }
    for job, (work, inputs) in jobs.items():
        measure(f"{job} (531 x 607)", *(lambda one=one, work=work: work(one) for one in inputs))


@pytest.mark.parametrize(
    "work", [fi.find_portraits, fi.estimate_pose, fi.align, fi.estimate_light, fi.compensate]
)
def test_large_photographs(photo, work):
    large = resize(photo, (3250, 3690))
    measure(f"{work.__name__} (12 megapixels)", lambda: work(photo), lambda: work(large))


def test_many_people():
    shapes = [head(seed) for seed in range(380)]
    images = [fi.render(shape, [0, 0, 1])[0] for shape in shapes]
    measure(
        "choose_lights (38, 380 people)",
        lambda: fi.choose_lights(shapes[:38]),
        lambda: fi.choose_lights(shapes),
    )
    works = (
        lambda n=n: fi.Recognizer().fit(images[:n], range(n)).predict(images[:100])
        for n in (38, 380)
    )
    measure("Recognizer, fit and 100 probes (38, 380 people)", *works)


@pytest.mark.parametrize("notebook", notebooks(), ids=lambda path: path.stem)
def test_notebook_and_widget(tmp_path, notebook):
    content = nbformat.read(notebook, 4)
    content.cells.append(nbformat.v4.new_code_cell(MOVE_CONTROLS))
    nbformat.write(content, tmp_path / "in.ipynb")
    start = time.perf_counter()
    result = papermill.execute_notebook(
        tmp_path / "in.ipynb",
        tmp_path / "out.ipynb",
        cwd=tmp_path,
        request_save_on_cell_execute=False,
    )
    slowest = json.loads(result.cells[-1].outputs[-1].text)
    record(
        "notebooks",
        notebook=notebook.stem,
        seconds=time.perf_counter() - start,
        **{"slowest redraw (ms)": 1000 * slowest},
    )
    has_sliders = any(re.search(r"(explore|drag_lamp)\(", cell.source) for cell in content.cells)
    assert slowest < SLOWEST_REDRAW and (slowest or not has_sliders)
