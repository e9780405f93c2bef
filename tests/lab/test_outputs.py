"""Reruns into one `out`: nothing is deleted, and only what is replaced moves."""

import os
import re
import shutil

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest

from faceillum.lab import Run

from ..conftest import save
from .outs import contents, earlier, lock, table


def write(run, name, text):
    with run.file(name) as path:
        path.write_text(text)


def test_only_what_is_replaced_by_other_contents_moves(tmp_path, capsys):
    first, second = Run("11", tmp_path), Run("11", tmp_path)
    for name in ("captures/cat/surface.ply", "same.txt", "figures/11_surface.png"):
        write(first, name, "cat")
    write(second, "captures/owl/surface.ply", "owl")
    write(second, "same.txt", "cat")
    assert not (tmp_path / "earlier").exists() and not capsys.readouterr().out
    write(second, "figures/11_surface.png", "owl")
    (folder,) = (tmp_path / "earlier").iterdir()
    assert re.fullmatch(r"\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d_notebook_11", folder.name)
    assert contents(folder) == {"figures/11_surface.png": b"cat"}
    assert capsys.readouterr().out == f"Moved the earlier figures/11_surface.png to {folder}\n"
    assert sorted(os.listdir(tmp_path / "captures")) == ["cat", "owl"]


def test_every_version_of_a_cell_is_kept(tmp_path):
    run = Run("02", tmp_path)
    for text in "abc":
        write(run, "probe.txt", text)
    assert sorted(contents(tmp_path).values()) == [b"a", b"b", b"c"]


def test_a_figure_drawn_again_is_the_same_file(tmp_path):
    for _ in range(2):
        run = Run("01", tmp_path)
        plt.plot([0, 1])
        run.figure("line")
    assert list(contents(tmp_path)) == ["figures/01_line.png"]


def test_a_file_arrives_whole_or_not_at_all(tmp_path):
    run = Run("01", tmp_path)
    write(run, "a.txt", "whole")
    with pytest.raises(KeyboardInterrupt), run.file("a.txt") as path:
        path.write_text("ha")
        raise KeyboardInterrupt
    assert contents(tmp_path, hidden=True) == {"a.txt": b"whole"}


def test_a_file_that_is_open_in_a_spreadsheet_stays(tmp_path, monkeypatch):
    run = Run("04", tmp_path)
    write(run, "tables/04_lights.csv", "old")
    lock(monkeypatch, tmp_path / "tables" / "04_lights.csv")
    write(run, "tables/04_lights.csv", "old")
    with pytest.raises(PermissionError, match="cannot replace .*04_lights.csv.*has it open"):
        write(run, "tables/04_lights.csv", "new")
    assert contents(tmp_path, hidden=True) == {"tables/04_lights.csv": b"old"}


def test_an_original_is_never_replaced(tmp_path):
    run = Run("01", tmp_path)
    run.photos(save(tmp_path / "me.png", np.ones((4, 4))))
    with pytest.raises(ValueError, match="overwrite or move .*me.png"):
        write(run, "me.png", "other")


def test_scores_on_other_data_are_kept(tmp_path):
    save(tmp_path / "mine" / "ann" / "1.png", np.ones((8, 8)))
    for data in (tmp_path / "mine", None):
        run = Run("05", tmp_path)
        run.load(data)
        run.table("table1", pd.DataFrame({"errors": [1]}))
    assert table(tmp_path, "05_table1").data.tolist() == ["synthetic"]
    assert table(earlier(tmp_path), "05_table1").data.tolist() == ["mine"]


@pytest.mark.parametrize("mistake", [("nowhere", None), (None, "nobody")])
def test_nothing_is_saved_after_the_data_failed_to_load(tmp_path, mistake):
    run = Run("01", tmp_path)
    with pytest.raises((FileNotFoundError, ValueError), match="nowhere|nobody") as refusal:
        run.load(*mistake)
    assert len(refusal.value._render_traceback_()) == 1
    with pytest.raises(ValueError, match="the data did not load"):
        run.table("distances", pd.DataFrame({"a": [1]}))
    with pytest.raises(ValueError, match="the data did not load"):
        run.figure("relit")
    assert not contents(tmp_path)
    run.load(None)
    run.table("distances", pd.DataFrame({"a": [1]}))
    assert table(tmp_path, "01_distances").data.item() == "synthetic"


def test_outputs_are_not_taken_for_photographs(tmp_path):
    mine = ["earlier/holiday/a.png", "figures/me.png", "results/me.png"]
    for name in mine:
        save(tmp_path / name, np.ones((4, 4)))
    for out in (tmp_path, tmp_path / "results"):
        for text in "ab":
            write(Run("11", out), "figures/11_surface.png", text)
            write(Run("11", out), "captures/cat/surface_normals.png", text)
    shutil.copytree(tmp_path / "figures", tmp_path / "earlier" / "07_1" / "figures")  # as 0.2's
    assert list(Run("10", tmp_path / "other").photos(tmp_path)) == mine
