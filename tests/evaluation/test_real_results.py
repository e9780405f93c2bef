"""The quoted figures of docs/audit.md. Those of dlib are left to `make results`."""

from pathlib import Path

import pandas as pd
import pytest

from faceillum.lab.runner import main

pytestmark = pytest.mark.slow


def test_the_audit_predicts_real_lamps(real_data, tmp_path):
    notebook = Path(__file__).parents[2] / "notebooks" / "benchmarks" / "audit.ipynb"
    options = ["-p", "root", str(real_data), "-p", "deep", "false", "--out", str(tmp_path)]
    main(["run", str(notebook), *options])
    scores = pd.read_csv(tmp_path / "tables/audit_prediction.csv", index_col=[0, 1])
    assert (scores["correlation"] >= [0.985, 0.985, 0.965, 0.975]).all()
    assert (scores["error (%)"] <= [3.3, 11.6, 7.2, 19]).all()


def test_training_with_random_light_helps(benchmark_tables):
    jitter, ramp, whole, aligned = benchmark_tables("augmentation")("errors")["subset all"]
    assert jitter > ramp > whole + 9 and whole <= 34 and aligned <= 22
