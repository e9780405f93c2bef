import functools
import os
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from skimage.data import astronaut

import faceillum as fi
from faceillum.data.synthetic import portrait
from faceillum.lab.runner import main
from faceillum.shading.heads import head


def save(path, image, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.rint(np.clip(image, 0, 1) * 255).astype(np.uint8)).save(path, **options)
    return path


@pytest.fixture(scope="session")
def faces():
    return fi.load_faces()


@pytest.fixture(scope="session")
def surface():
    return head(1)


@pytest.fixture(scope="session")
def photo():
    """A real, well-lit colour portrait."""
    return astronaut()[:300, 60:400].copy()


@pytest.fixture(scope="session")
def album(tmp_path_factory, photo):
    """Whole photographs, some of them bad."""
    folder = tmp_path_factory.mktemp("album")
    save(folder / "été 2024" / "Zoë.JPG", photo / 255, quality=95)
    save(folder / "=1+1.png", portrait(2, 20, fi.direction(50, 10)))
    save(folder / "wall.png", np.full((90, 120), 0.5))
    (folder / "empty.jpg").touch()
    (folder / "notes.txt").write_text("not a photograph")
    return folder


@pytest.fixture(scope="session")
def real_data():
    if "FACEILLUM_DATA" not in os.environ:
        pytest.skip("FACEILLUM_DATA does not name a folder of real data; see docs/data.md")
    return Path(os.environ["FACEILLUM_DATA"]).resolve()


@pytest.fixture(scope="session")
def benchmark_tables(real_data, tmp_path_factory):
    """Gives a reader of a benchmark's tables by name.

    It runs notebooks/benchmarks/TOPIC.ipynb once, unless FACEILLUM_RESULTS names the `out` folder
    of a finished `make results`.
    """
    finished = os.environ.get("FACEILLUM_RESULTS")
    out = Path(finished) if finished else tmp_path_factory.mktemp("benchmarks")

    @functools.cache
    def tables(topic):
        notebook = Path(__file__).parents[1] / "notebooks" / "benchmarks" / f"{topic}.ipynb"
        if not finished:
            main(["run", str(notebook), "-p", "root", str(real_data), "--out", str(out)])
        return lambda name, **options: pd.read_csv(out / f"tables/{topic}_{name}.csv", **options)

    return tables
