"""The figures of docs/results.md, on photographs that had no part in tuning."""

import pytest

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def table(benchmark_tables):
    return benchmark_tables("pose")


def test_aflw2000(table):
    near, everyone, far = (row for _, row in table("aflw2000").iterrows())
    assert near["mean"] <= 2.5 and near["answered (%)"] >= 97.5
    assert everyone["mean"] <= 3.12 and everyone["answered (%)"] >= 88.5
    assert far["yaw over 20 off (%)"] <= 4.7  # three faces of 65


def test_turned_small_and_absent_faces(table):
    turned, small = table("turned").iloc[0], table("small_faces").iloc[0]
    assert turned.misplaced <= 1
    assert small.found >= small.faces - 3 and small["false faces"] == 0
    assert table("no_faces")["given a pose"].item() == 0


def test_pointing04(table):
    assert table("pointing04").set_index("method")["mean error (degrees)"]["estimate_yaw"] <= 6.7
