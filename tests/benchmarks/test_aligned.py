"""Recognition and light, a face at a time."""

import pytest

import faceillum as fi

from .conftest import best_time, record


@pytest.mark.usefixtures("one_core")
def test_calls_on_one_face(faces):
    known, probes = faces[faces.subsets == 1][:26], faces.images[::10]
    model = fi.Recognizer().fit(known.images, known.people)
    calls = {
        "Recognizer.fit": (lambda: fi.Recognizer().fit(known.images, known.people), len(known)),
        "Recognizer.predict, 26 enrolled": (lambda: model.predict(probes), len(probes)),
        "estimate_light, aligned": (lambda: fi.estimate_light(probes[3], aligned=True), 1),
    }
    for name, (work, count) in calls.items():
        record("Aligned faces", call=name, ms_a_face=1000 * best_time(work) / count)
