"""The figures of docs/results.md, from one run of all the notebooks on the real data."""

import pandas as pd
import pytest

from faceillum.lab.runner import main

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def table(real_data, tmp_path_factory):
    out = tmp_path_factory.mktemp("real")
    probe = next(real_data.glob("environments/*.hdr"))
    extras = ["-p", "pose_data", str(real_data / "Pointing04"), "-p", "environment", str(probe)]
    main(["run", "--data", str(real_data / "CroppedYale"), "--out", str(out), *extras])
    return lambda name, index=0: pd.read_csv(out / "tables" / f"{name}.csv", index_col=index)


def test_toy_example(table):
    assert table("03_winners")["paper's rank"].median() == 1


def test_table_1(table):
    assert table("05_table1").loc["Cones cast"].total.sum() == 450
    assert table("05_table1").loc["Cones cast"].errors.sum() <= 1
    by_donor = table("05_donors", [0, 1]).errors.unstack()
    assert (
        len(by_donor) == 10
        and by_donor[[1, 2, 3]].sum(axis=1).median() <= 1
        and by_donor[4].median() <= 4
    )


def test_recognizer(table):
    seven = table("05_everyone", [0, 1]).loc["Recognizer"]
    assert seven.errors[[2, 3, 4]].sum() == 0 and seven.errors[5] <= 0.003 * seven.total[5]
    one = table("05_one_photograph").loc["Recognizer"]
    assert one.errors.sum() <= 0.002 * one.total.sum()
    assert (table("05_hard_galleries").eval("errors / total") < 0.01).all()
    assert (table("05_strangers")["enrolled kept (%)"] >= 95).all()
    assert table("05_strangers")["strangers accepted (%)"]["the threshold parameter"] <= 1
    assert table("05_pointing").right["with the threshold"] >= 27


def test_choosing_lights(table):
    ours, papers = (table("04_comparison").loc[name] for name in ("least residual", "9PL'"))
    assert ours["cone missed"] <= 0.8 * papers["cone missed"]
    assert ours.iloc[1:].sum() <= papers.iloc[1:].sum()
    assert table("04_real_photographs", [0, 1, 2]).errors[9, "least residual", "1-4"] == 0


def test_light_direction(table):
    assert (table("06_hyperbf")["mean"] <= [10, 15]).all()
    errors = table("06_comparison")[["subsets 1-4", "all"]]
    assert (errors.loc["estimate_light"] <= [5, 7]).all()
    assert (errors.filter(like="...", axis=0) <= [8, 9]).all(axis=None)
    assert table("06_directionality")["median"]["room light alone"] < 0.3


def test_alignment(table):
    assert table("07_alignment").iloc[0, 0] <= 5 and table("07_alignment").iloc[1, 0] <= 5.5


def test_compensation(table):
    scores = table("07_comparison", [0, 1])
    gain = (scores.loc["Brunelli"] - scores.loc["none"]).loc[[3, 4]]
    assert (gain.correlation > 0).all() and (gain.errors < 0).all()
    ours, baselines = scores.loc["compensate"], scores.drop("compensate")
    assert (baselines.SSIM.groupby("subset").max() + 0.03 <= ours.SSIM).all()
    assert ours.errors.sum() <= 0.5 * baselines.errors.groupby("method").sum().min()
    assert table("07_well_lit").loc["mean"].item() >= 0.9


def test_yaw(table):
    results = table("08_comparison")
    assert results["no answer"]["U, line from rendered heads"] <= 0.02 * 140
    errors = results["mean error (degrees)"]
    assert errors["estimate_yaw"] <= 6.9  # guards the measured figure; the aim of 5 is not reached
    assert (errors.filter(like="...") <= 13).all()
    assert table("08_beyond_range", None).refused.item() >= 55
