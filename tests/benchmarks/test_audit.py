"""Random light beside DPR, and an audit's time and memory."""

import os

import numpy as np
import pytest
from dpr import load_dpr

import faceillum as fi
from faceillum.core import resize, to_gray

from .conftest import best_time, peak_megabytes, record


@pytest.mark.usefixtures("one_core")
def test_random_light(photo, faces):
    """Each call has another light, so a hundred are timed together."""
    whole, aligned = fi.RandomLight(), fi.RandomLight(aligned=True)
    small, crop = resize(photo[20:220, 60:260], (112, 112)), resize(faces.images[0], (112, 112))
    calls = {
        "RandomLight": (lambda: [whole(small) for _ in range(100)], 100),
        "RandomLight, aligned": (lambda: [aligned(crop) for _ in range(100)], 100),
    }
    if "DPR_FOLDER" in os.environ:
        pytest.importorskip("torch").set_num_threads(1)
        dpr, light = load_dpr(os.environ["DPR_FOLDER"]), fi.direction(40, 20)
        calls["DPR, at its 512"] = (lambda: dpr(resize(to_gray(small), (512, 512)), light), 1)
    for name, (work, count) in calls.items():
        record("At 112 x 112, on one core", call=name, images_a_second=count / best_time(work))
    assert whole.faceless == 0


@pytest.mark.parametrize("count", [100, 10_000])
def test_an_audit_of_many_photographs(faces, count):
    """Two lamps, 128 values an embedding, and everyone compared with everyone."""
    frontals, reports = faces.images[faces.nearest()], []

    def embed(images):
        return [resize(image, (16, 8)).ravel() for image in images]

    def work():
        photos = (frontals[number % 10].copy() for number in range(count))
        lights = fi.direction([50, -50], 20)
        reports.append(fi.audit(embed, photos, np.arange(count) // 2, lights, aligned=True))

    record("An audit's memory", photographs=count, MB=peak_megabytes(work))
    assert reports[0].by_lamp.faces[0] == count
