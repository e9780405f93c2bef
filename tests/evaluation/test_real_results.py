"""The quoted figures of docs/audit.md. Those of dlib are left to `make results`."""

import pytest

pytestmark = pytest.mark.slow


def test_the_audit_predicts_real_lamps(benchmark_tables):
    scores = benchmark_tables("audit")("prediction", index_col=[0, 1])
    scores = scores[["dlib" not in str(row) for row in scores.index]]
    assert (scores["correlation"] >= [0.985, 0.985, 0.965, 0.975]).all()
    assert (scores["error (%)"] <= [3.3, 11.6, 7.6, 20.5]).all()


def test_training_with_random_light_helps(benchmark_tables):
    jitter, ramp, whole, aligned = benchmark_tables("augmentation")("errors")["subset all"]
    assert jitter > ramp > whole + 9 and whole <= 34 and aligned <= 22
