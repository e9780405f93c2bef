"""Reruns into one `out`: nothing is deleted, and only what is replaced moves."""

import itertools
import os
import re
import shutil
from xml.etree import ElementTree

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
from PIL import Image

from faceillum.lab import Run, gallery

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


@pytest.mark.parametrize(
    ("name", "asked", "kind", "start"),
    [
        ("a.b", "png", "a.b.png", b"\x89PNG"),
        ("b", "svg", "b.svg", b"<?xml"),
        ("b.pdf", "png", "b.pdf", b"%PDF"),
    ],
)
def test_a_figure_drawn_again_is_the_same_file(tmp_path, name, asked, kind, start):
    for _ in range(2):
        run = Run("01", tmp_path, figure_format=asked)
        plt.figure(figsize=(2, 1)).gca().plot([0, 1])
        run.figure(name)
    ((found, content),) = contents(tmp_path).items()
    assert found == f"figures/01_{kind}" and content.startswith(start)
    assert b"/Type3" not in content  # fonts that publishers refuse
    if start == b"\x89PNG":
        assert Image.open(tmp_path / found).info["dpi"][0] == pytest.approx(300, abs=0.1)


def test_names_stay_text_and_logarithmic_ticks_are_still_typeset(tmp_path):
    run, name = Run("12", tmp_path, figure_format="svg"), r"a$\b_$c"  # which is bad mathematics
    _, (bars, curve) = plt.subplots(1, 2)
    pd.Series({name: 1}).plot.barh(ax=bars, ylabel=name)
    curve.loglog([1, 1000], [1, 1000], label=name)
    curve.legend()
    plt.suptitle(f"{name} on {name}", wrap=True)
    curve.get_xticklabels()  # one axis has its labels before the figure is saved, and one has not
    with plt.rc_context({"svg.fonttype": "none"}):
        run.figure("names")
    drawn = list(ElementTree.parse(tmp_path / "figures" / "12_names.svg").getroot().itertext())
    assert drawn.count(name) == 3 and "mathdefault" not in "".join(drawn)

    gallery({name: [np.eye(2)]}, [name])  # shown without `run.figure`, as a student's own is
    plt.gcf().draw_without_rendering()
    plt.close()
    assert plt.rcParams["text.parse_math"]


@pytest.mark.parametrize("refusals", [1, 99])
def test_a_rename_that_is_refused_leaves_a_whole_file(tmp_path, monkeypatch, refusals):
    run, tries, replace = Run("04", tmp_path), itertools.count(), os.replace
    write(run, "a.txt", "old")

    def held_by_a_scanner(*paths):
        if next(tries) < refusals:
            raise PermissionError(13, "Access is denied")
        replace(*paths)

    monkeypatch.setattr(os, "replace", held_by_a_scanner)
    if refusals == 1:
        write(run, "a.txt", "new")
        assert (tmp_path / "a.txt").read_text() == "new"
    else:
        with pytest.raises(PermissionError, match="cannot write .*a.txt"):
            write(run, "a.txt", "new")
        assert contents(tmp_path, hidden=True) == {"a.txt": b"old"}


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
def test_data_that_fail_to_load_are_refused_in_one_line(tmp_path, mistake):
    with pytest.raises((FileNotFoundError, ValueError), match="nowhere|nobody") as refusal:
        Run("01", tmp_path).load(*mistake)
    assert len(refusal.value._render_traceback_()) == 1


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
