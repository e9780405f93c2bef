"""The quoted figures of light, recognition and normalising, on people who had no part in tuning."""

import numpy as np
import pytest
from skimage.metrics import structural_similarity

import faceillum as fi
from faceillum.classifiers import Correlation

pytestmark = pytest.mark.slow


def test_light_on_aligned_faces(benchmark_tables):
    table = benchmark_tables("light")
    errors = table("aligned", index_col=0)["subsets 1-4"]
    assert errors["LightEstimator"] <= 5  # guards the measured figure; the aim is 4
    assert errors["LightEstimator, spoilt photographs"] <= 9.2
    assert (table("hyperbf")["mean"] <= [6, 13]).all()
    one_lamp, mixed, room = table("directionality")["median"]
    assert one_lamp > 0.9 > mixed > 0.3 > room


def test_light_on_whole_photographs(benchmark_tables):
    table = benchmark_tables("light")
    framed, rooms = table("framed").iloc[0], table("rooms")
    assert framed["mean error"] <= 5.8 and framed.answered >= 0.95 * framed.photographs
    assert (rooms["behind the head (%)"] <= 4).all()
    assert (table("turning")["from the sitting's mean"] <= 12).all()
    assert (rooms.answered >= 0.98 * rooms.photographs).all()


def test_light_on_path_traced_heads(benchmark_tables):
    pytest.importorskip("mitsuba")
    traced = benchmark_tables("light")("traced", index_col=0)
    assert (traced["mean error"][[0, 30]] <= [7, 9]).all()
    assert (traced.answered >= 0.95 * traced.photographs).all()


def test_everyday_recognition(benchmark_tables):
    table = benchmark_tables("everyday_recognition")
    assert table("named", index_col=0)["named first (%)"]["Recognizer"] >= 63
    assert (table("strangers")["accepted (%)"] <= 1).all()
    studio, pointing, small = table("studio"), table("pointing"), table("small")
    assert (studio["accepted (%)"] <= 1.5).all() and (studio["kept (%)"] >= 95).all()
    assert pointing["named first"].sum() >= 0.95 * pointing.total.sum()
    assert small.errors.sum() <= 0.07 * small.total.sum()


def test_normalising(real_data):
    """A quicker fit than the benchmark's, so its limits are a little wider."""
    faces = fi.load_faces(real_data / "CroppedYale")
    faces = faces[faces.flash_fired()]
    compensate = fi.Compensator().fit(faces.of(*faces.names[10:]), pixels_each=400).compensate
    probes, frontal = faces[faces.subsets >= 3].of(*faces.names[:10])[::2], faces[faces.nearest()]
    results, likeness = list(map(compensate, probes.images)), []
    for result, name in zip(results, probes.people):
        target = frontal.of(name).images[0]
        gain = np.vdot(result, target) / np.vdot(result, result)
        likeness.append(structural_similarity(gain * result, target, data_range=1))
    assert np.mean(likeness) > 0.6
    gallery = Correlation().fit(list(map(compensate, frontal.images)), frontal.people)
    assert gallery.score(results, probes.people) > 0.94
