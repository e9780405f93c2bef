"""Every public function and widget on all cores, at the usual size and at ten times that."""

import json
import shutil
import subprocess
import sys
import time

import nbformat
import numpy as np
import papermill
import pytest

import faceillum as fi
from faceillum.core.directions import hemisphere
from faceillum.core.warps import resize
from faceillum.data.folders import list_photos
from faceillum.lab.photos import light_table
from faceillum.lab.runner import notebooks
from faceillum.shading.heads import head

from ..conftest import save
from .conftest import best_time, peak_megabytes, record

MOVE_CONTROLS = """
import json, time
slowest = 0
boxes = [box.children[0] for box in list(Out.values()) if type(box).__name__ == "VBox"]
for control in [control for box in boxes for control in getattr(box, "children", ())]:
    for value in [False, True] if control.value is True else np.linspace(control.min, control.max, 7).tolist():
        start = time.perf_counter()
        control.value = type(control.value)(value)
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


@pytest.mark.parametrize("work", [fi.align, fi.estimate_light, fi.compensate, fi.estimate_yaw])
def test_large_photographs(photo, work):
    large = resize(photo / np.float32(255), (3250, 3690))
    measure(f"{work.__name__} (12 megapixels)", lambda: work(photo), lambda: work(large))


@pytest.mark.parametrize("method", ["residual", "volume"])
def test_many_lights(surface, method):
    works = (
        lambda count=count: fi.choose_lights(surface, 9, hemisphere(count), method)
        for count in (592, 5920)
    )
    measure(f"choose_lights, {method} (5,920 lights)", *works)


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


def test_many_photographs(tmp_path, photo):
    first = save(tmp_path / "0.jpg", photo / 255)
    for number in range(1, 2000):
        shutil.copy(first, tmp_path / f"{number}.jpg")
    photos = list(list_photos(tmp_path).items())
    measure(
        "light_table (200, 2,000 files)",
        lambda: light_table(dict(photos[:200])),
        lambda: light_table(dict(photos)),
    )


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
    assert slowest > 0
    record(
        "notebooks",
        notebook=notebook.stem,
        seconds=time.perf_counter() - start,
        **{"slowest redraw (ms)": 1000 * slowest},
    )
