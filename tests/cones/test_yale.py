"""The manual's figures for cones, on yaleB01-10, who had no part in tuning."""

import pandas as pd
import pytest

from faceillum.lab.runner import main

pytestmark = pytest.mark.slow


@pytest.fixture
def recognition(benchmark_tables):
    return benchmark_tables("recognition")


@pytest.fixture
def lights(benchmark_tables):
    return benchmark_tables("lights")


def totals(table):
    return table.groupby("method")[["errors", "total"]].sum()


def test_the_toy_example_finds_the_papers_answer(real_data, tmp_path):
    main(["run", "03", "--data", str(real_data / "CroppedYale"), "--out", str(tmp_path)])
    winners = pd.read_csv(tmp_path / "tables" / "03_winners.csv")
    ranks = winners["paper's rank"].dropna()
    assert len(ranks) == 10 and sum(ranks == 1) >= 7 and ranks.max() <= 5


def test_table_1(recognition):
    table = totals(recognition("table1"))
    assert (table.total == 450).all()
    published = {"Correlation": 87, "Eigenfaces": 92, "Eigenfaces w/o first 3": 111}
    published |= {"3D linear subspace": 9, "Cones attached": 7, "Cones cast": 2}
    published |= {"9PL": 1, "9PL'": 1, "Harmonic images": 1}
    assert table.errors.to_dict() == pytest.approx(published, abs=1)
    assert recognition("donors").groupby("donor").errors.sum().median() <= 1


def test_the_cone_beats_nine_lights_from_behind(recognition):
    hardest = totals(recognition("flash_fired").query("subset == 5")).errors
    assert hardest["Cones cast"] <= 10 < hardest["9PL'"] <= 18


def test_one_photograph(recognition):
    table = totals(recognition("one_photograph").query("people == 'first ten'"))
    assert table.total["Recognizer"] == 630 and table.errors["Recognizer"] <= 1
    assert table.errors["Tan-Triggs, ternary patterns"] <= 2  # the baseline stays strong


def test_a_modern_embedding_needs_no_model_of_light(recognition):
    errors = totals(recognition("one_photograph")).errors
    if "MobileFaceNet" not in errors:
        pytest.skip("there is no peers/MobileFaceNet beside the data")
    assert errors["MobileFaceNet"] <= 2


def test_worse_galleries_and_strangers(recognition):
    assert (recognition("hard_galleries").errors <= [1, 1, 5]).all()
    strangers = recognition("strangers").iloc[0]
    assert strangers["enrolled and named"] >= 0.98 * strangers.total
    assert strangers["strangers accepted"] <= 1


@pytest.mark.parametrize("donors", ["one donor", "all donors"])
def test_least_residual_misses_less_than_the_papers_rule(lights, donors):
    rows = lights("comparison").set_index("lights")
    ours, papers = rows.loc[f"least residual, {donors}"], rows.loc[f"9PL', {donors}"]
    assert ours["cone missed (%)"] <= min(2.17, 0.86 * papers["cone missed (%)"])
    assert ours["errors, up to subset 4"] <= 2


def test_nine_real_photographs_are_enough(lights):
    nine = lights("real_photographs").query("n == 9 and subset == 'up to subset 4'")
    assert nine.errors.max() <= 1 and nine.total.min() >= 360
