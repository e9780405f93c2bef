"""The relighting benchmark's headline figures, on people who had no part in tuning."""

import pytest

pytestmark = pytest.mark.slow


@pytest.fixture
def table(benchmark_tables, monkeypatch):
    pytest.importorskip("mitsuba")
    monkeypatch.delenv("DPR_FOLDER", raising=False)  # the peer alone would take a minute
    return benchmark_tables("relighting")


def test_yale_b_relit_from_the_frontal_photograph(table):
    ours = table("yale", index_col="method").loc["relight"]
    assert ours.photographs == 258 and ours.SSIM > 0.63 and ours.error < 0.24


def test_nine_images_from_one_photograph(table):
    errors = table("table1").groupby("method").errors.sum()
    assert errors["One photograph, 9PL'"] <= 10 < 100 < errors["One photograph, correlation"]


def ours(table, name, *index):
    return table(name, index_col=["method", *index]).loc["faceillum"]


def test_real_whole_photographs(table):
    scores = ours(table, "whole", "set", "job")
    assert scores.left["Yale B", "compensate"] < 0.44 and scores.error["Yale B", "relight"] < 0.205
    assert scores.left["SevenLights", "compensate"] < 0.83
    assert scores.error["SevenLights", "relight"] < 0.048
    assert ours(table, "shadows")["mean"] < 0.48


def test_people_stay_apart(table):
    pytest.importorskip("dlib")
    untreated, treated, _ = table("identity", index_col="photographs")[["Yale B", "LFW"]].to_numpy()
    assert (treated > [0.99, 0.95] * untreated).all()


def test_features_keep_their_contrast_and_skin_its_colour(table):
    worst = table("features", index_col="people").drop(columns="data").abs().max()
    assert (worst[["brows", "irises", "lips", "chin"]] < [0.7, 2.8, 5.4, 2.1]).all()
    assert worst["lips' colour"] < 1.2 and worst["skin's colour"] < 1


def test_path_traced_heads(table):
    left = ours(table, "traced", "call", "job").left
    assert left["relight"].mean() < 0.41 and left["compensate"].mean() < 0.435
    outline = table("outline").iloc[0]
    assert outline["backgrounds changed by over 3"] <= 3 and outline["new shadow missed (%)"] < 2.6


def test_compensating_everyday_photographs_does_no_harm(table):
    faces = table("aflw2000", index_col="skin tone").loc["all"]
    assert faces["faces"] > 318
    assert faces["tint spread up by 3 (%)"] <= 1.6 and faces["teeth dimmed by 6 (%)"] <= 0.9
    assert faces["imbalance left"] < 0.37
