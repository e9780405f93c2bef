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


def test_path_traced_heads(table):
    traced = table("traced", index_col=["call", "job"])
    assert traced.left["relight"].drop("frontal to probe").mean() < 0.38
    assert traced.left["relight", "frontal to probe"] < 0.57
    assert traced.left["compensate"].mean() < 0.45
    assert traced.most_background.max() <= 3


def test_compensating_everyday_photographs_does_no_harm(table):
    faces = table("aflw2000", index_col="skin tone").loc["all"]
    assert faces["faces"] > 310
    assert faces["tint spread up by 3 (%)"] <= 2 and faces["teeth dimmed by 6 (%)"] <= 2
    assert faces["imbalance left"] < 0.37
