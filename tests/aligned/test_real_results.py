"""The quoted figures of light, recognition and normalising, on people who had no part in tuning."""

import pytest

pytestmark = pytest.mark.slow


def test_light_on_aligned_faces(benchmark_tables):
    table = benchmark_tables("light")
    errors = table("aligned", index_col=0)["subsets 1-4"]
    assert errors["LightEstimator"] <= 4.8
    assert errors["LightEstimator, spoilt photographs"] <= 7.8
    assert (table("hyperbf")["mean"] <= [4.5, 10.4]).all()
    one_lamp, mixed, room = table("directionality")["median"]
    assert one_lamp > 0.93 and 0.47 < mixed < 0.62 and room < 0.18


def test_light_on_whole_photographs(benchmark_tables):
    table = benchmark_tables("light")
    framed, rooms = table("framed").iloc[0], table("rooms")
    assert framed["mean error"] <= 5 and framed.answered >= 0.98 * framed.photographs
    assert (rooms["behind the head (%)"] == 0).all()
    assert (table("turning")["from the sitting's mean"] <= 4.8).all()
    assert table("covered", index_col=0).degrees["mean"] <= 8.3
    assert table("tight")["mean error"][0] <= 8.2
    lowest, _, _, london = table("unevenness").value
    assert lowest >= 0.89 and london < 0.12
    assert (rooms.answered >= 0.98 * rooms.photographs).all()


def test_light_on_path_traced_heads(benchmark_tables):
    pytest.importorskip("mitsuba")
    traced = benchmark_tables("light")("traced", index_col=0)
    assert (traced["mean error"][[0, 30]] <= [5.9, 8.3]).all()
    assert benchmark_tables("light")("probes")["drift at a yaw of 30"][0] <= 10.3
    assert (traced.answered >= 0.95 * traced.photographs).all()


def test_everyday_recognition(benchmark_tables):
    table = benchmark_tables("everyday_recognition")
    assert table("named", index_col=0)["named first (%)"]["Recognizer"] >= 65
    assert (table("strangers")["accepted (%)"] <= 0.8).all()
    studio, pointing, small = table("studio"), table("pointing"), table("small")
    assert (studio["accepted (%)"] <= 1.5).all() and (studio["kept (%)"] >= 99).all()
    assert pointing["named first"].sum() >= 0.95 * pointing.total.sum()
    assert small.errors.sum() <= 0.061 * small.total.sum()


def test_normalising(benchmark_tables):
    ours = benchmark_tables("normalising")("comparison", index_col=0).loc["Compensator"]
    assert (ours.filter(like="SSIM") >= [0.595, 0.51, 0.495]).all()
    assert ours["errors"] <= 58 and ours["errors, gallery untreated"] <= 92


def test_normalising_keeps_people_apart_for_a_deep_model(benchmark_tables):
    pytest.importorskip("dlib")
    d_prime = benchmark_tables("normalising")("d_prime", index_col=0)["subset 3-5"]
    assert d_prime["Compensator"] >= 4
