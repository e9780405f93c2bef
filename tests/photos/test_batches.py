"""A batch's folder and table hold one batch, which continues after any interruption.

The faces are small crops, since those are quick.
"""

import io
import json
import os
import shutil
import signal
import subprocess
import sys
import tarfile
import threading
import time

import numpy as np
import pytest

import faceillum as fi
from faceillum.lab import Run
from faceillum.lab.runner import main
from faceillum.photos import Matcher, batches, compensate_photos, journal, review_photos

from ..conftest import save
from ..lab.outs import contents, earlier, lock, table


@pytest.fixture
def crop(faces):
    """Saves another side-lit face at each call."""
    images = iter(faces.images[faces.subsets == 3])
    return lambda path: save(path, next(images)[::3, ::3])


@pytest.fixture
def folder(tmp_path, crop):
    for name in "abc":
        crop(tmp_path / "party" / f"{name}.png")
    return tmp_path / "party"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def do(out, monkeypatch):
    """Runs notebook 10's batch, and gives the names of the photographs that it worked on."""
    opened, open_image = [], batches.open_image
    monkeypatch.setattr(batches, "open_image", lambda one: opened.append(one) or open_image(one))

    def batch(folder, out=out, **settings):
        opened.clear()
        run = Run("10", out)
        review_photos(run.photos(folder), run, aligned=True, **settings)
        return sorted(path.name for path in opened)

    return batch


def test_the_same_batch_again_does_and_moves_nothing(do, folder, out):
    (folder / "black.png").write_bytes(save(out.parent / "0.png", np.zeros((9, 9))).read_bytes())
    assert len(do(folder)) == 4
    (out / "corrected" / "b.png").write_text("retouched by hand")
    before = contents(out)
    assert do(folder) == [] and contents(out) == before
    assert do(folder.rename(folder.with_name("moved"))) == [] and contents(out) == before


def test_new_changed_and_removed_photographs_cost_only_themselves(do, folder, out, crop, tmp_path):
    do(folder)
    (out / "corrected" / "b.png").write_text("retouched by hand")
    before = contents(out)
    crop(folder / "b.png"), crop(folder / "sub" / "d.png"), (folder / "c.png").unlink()
    assert do(folder) == ["b.png", "d.png"]
    assert contents(earlier(out)) == {k: v for k, v in before.items() if k != "corrected/a.png"}
    do(folder, tmp_path / "fresh")
    shutil.rmtree(out / "earlier")
    assert contents(out) == contents(tmp_path / "fresh")


def test_a_change_that_keeps_the_size_and_the_date_is_seen(do, folder, crop):
    status = crop(file := folder / "d.bmp").stat()
    do(folder)
    os.utime(crop(file), ns=(status.st_atime_ns, status.st_mtime_ns))
    assert file.stat().st_size == status.st_size and do(folder) == ["d.bmp"]


def test_a_deleted_copy_is_made_again_beside_an_edited_one(do, folder, out):
    do(folder, lamps="40,0; -40,0")
    (out / "relit" / "az+40_el+0" / "a.png").write_text("retouched by hand")
    before = contents(out)
    (out / "relit" / "az-40_el+0" / "a.png").unlink()
    assert do(folder, lamps="40,0; -40,0") == ["a.png"] and contents(out) == before


@pytest.mark.parametrize("change", ["folder", "strength", "lamps", "gallery", "version"])
def test_another_batch_sets_the_last_aside_whole(
    do, folder, out, crop, tmp_path, monkeypatch, capsys, change
):
    do(folder)
    before, settings = contents(out), {}
    if change == "folder":  # with one name in common
        folder = crop(tmp_path / "other" / "b.png").parent
    elif change == "gallery":
        settings = {"matcher": Matcher(Run("10", out).gallery(folder), aligned=True)}
    elif change == "version":
        monkeypatch.setattr(journal, "code_digest", lambda: "another")
    else:
        settings = {change: 0.5 if change == "strength" else "40,0"}
    assert do(folder, **settings) == sorted(os.listdir(folder))
    assert contents(earlier(out)) == before and earlier(out).name.endswith("_batch_party")
    assert (
        f"corrected/ (3 files), sheets/10_sheet_001.jpg to {earlier(out)}"
        in capsys.readouterr().out
    )
    assert (out / "corrected").exists() == (change != "lamps")
    do(folder, tmp_path / "fresh", **settings)
    shutil.rmtree(out / "earlier")
    assert contents(out) == contents(tmp_path / "fresh")


def test_a_batch_that_shrinks_leaves_no_sheet_over(do, folder, out, crop):
    extra = [crop(folder / f"{number}.png") for number in range(10)]
    do(folder)
    extra[0].unlink()
    do(folder)
    assert os.listdir(out / "sheets") == ["10_sheet_001.jpg"]


def test_a_stop_from_another_thread(do, folder, out, tmp_path, capsys):
    run, stop, counts, said = Run("10", out), threading.Event(), [], []

    def progress(done, total):
        counts.append((done, total))
        if done == 2:
            stop.set()

    photos = run.photos(folder)
    part = review_photos(photos, run, aligned=True, progress=progress, stop=stop, say=said.append)
    assert counts == [(0, 3), (1, 3), (2, 3)] and (len(part.faces), part.remaining) == (2, 1)
    assert said[0].startswith("Stopped after 2 of 3") and not capsys.readouterr().out
    assert sorted(contents(out)) == [f"corrected/{name}" for name in part.faces.file]
    assert len(do(folder)) == 1
    do(folder, tmp_path / "fresh")
    assert contents(out) == contents(tmp_path / "fresh")


def test_a_table_that_is_open_costs_no_work(do, folder, out, crop, monkeypatch):
    do(folder)
    before = contents(out)
    with monkeypatch.context() as spreadsheet:
        lock(spreadsheet, out / "tables" / "10_faces.csv")
        assert do(folder) == []
        with pytest.raises(PermissionError, match="10_faces.csv"):
            do(folder, strength=0.5)
        assert contents(out) == before
        crop(folder / "d.png")
        with pytest.raises(PermissionError, match="10_faces.csv.*finished work is kept"):
            do(folder)
    assert do(folder) == [] and len(table(out, "10_faces")) == 4


def test_a_batch_that_cannot_be_moved_whole_stays_whole(do, folder, out, monkeypatch):
    do(folder)
    before = contents(out)
    lock(monkeypatch, out / "corrected" / "c.png")
    with pytest.raises(PermissionError, match="c.png"):
        do(folder, strength=0.5)
    assert contents(out) == before and not (out / "earlier").exists() and do(folder) == []


def test_a_passing_fault_is_tried_again(do, folder, out, monkeypatch):
    with monkeypatch.context() as fault:
        fault.setattr(batches, "encode_copy", lambda *_: np.empty(2**60, bool))
        do(folder)
    assert table(out, "10_faces").error.str.contains("MemoryError").all()
    assert len(do(folder)) == 3 and not table(out, "10_faces").error.any()


def test_two_batches_cannot_share_an_out(do, folder, monkeypatch):
    monkeypatch.setattr(journal, "_LOCK_WAIT", 0)
    with pytest.raises(ValueError, match="another batch is running"):
        do(folder, progress=lambda *_: do(folder))


def correct(photos, out):
    """What notebook 07 does with `photos`."""
    run = Run("07", out)
    run.table("compensated", compensate_photos(run.photos(photos), run, aligned=True))


def test_a_users_file_where_a_copy_would_go_is_kept(tmp_path, crop):
    crop(tmp_path / "a.png")
    mine = crop(tmp_path / "compensated" / "a.png").read_bytes()
    correct(tmp_path, tmp_path)
    assert contents(earlier(tmp_path)) == {"compensated/a.png": mine}


def test_a_users_files_among_the_copies_stay_where_they_are(do, folder, out, crop):
    do(folder)
    mine = [
        crop(out / name) for name in ("corrected/mine.png", "sheets/best.jpg", "relit/my/a.png")
    ]
    do(folder, strength=0.5)
    shutil.rmtree(out / ".faceillum")
    do(crop(folder.with_name("other") / "z.png").parent)
    assert all(file.exists() for file in mine)
    assert sorted(os.listdir(out / "corrected")) == ["mine.png", "z.png"]


def test_one_more_photograph_sets_aside_only_the_table_and_an_edited_sheet(do, folder, out, crop):
    for number in range(10):
        crop(folder / f"{number}.png")
    do(folder)
    (out / "sheets" / "10_sheet_002.jpg").write_text("with my notes")
    crop(folder / "d.png")
    assert do(folder) == ["d.png"]
    assert set(contents(earlier(out))) == {"tables/10_faces.csv", "sheets/10_sheet_002.jpg"}


def test_a_journal_deleted_midway_costs_only_a_fresh_start(do, folder, tmp_path):
    stop, out = threading.Event(), folder / "results"
    do(folder, out, progress=lambda done, _: done == 2 and stop.set(), stop=stop)
    shutil.rmtree(out / ".faceillum")
    assert do(folder, out) == ["a.png", "b.png", "c.png"]
    assert table(out, "10_faces").file.tolist() == ["a.png", "b.png", "c.png"]


def test_the_journal_holds_no_absolute_path_and_no_gallery(do, folder, out, crop, tmp_path):
    crop(tmp_path / "known" / "Ann Absent.png"), (folder / "gone.png").symlink_to("nowhere")
    do(folder, matcher=Matcher(Run("10", out).gallery(tmp_path / "known"), True, threshold=1))
    held = b"".join(contents(out / ".faceillum").values())
    assert b"a.png" in held and tmp_path.name.encode() not in held and b"Ann Absent" not in held


def test_a_changed_network_or_code_starts_afresh_and_a_comment_does_not(tmp_path):
    code, network = tmp_path / "core" / "a.py", tmp_path / "coefficients" / "a.onnx.xz"
    code.parent.mkdir(), network.parent.mkdir(), (tmp_path / "api.py").touch()

    def digest(source, weights):
        code.write_text(source), network.write_text(weights)
        return journal.code_digest.__wrapped__(tmp_path)

    first = digest('def f():\n    """One."""\n    return "#1"\n', "1")
    assert first == digest(
        '# New.\ndef f():\n    """Two\n    lines."""\n    return "#1"  # Why.', "1"
    )
    assert first != digest('def f():\n    return "#2"\n', "1")
    assert first != digest('def f():\n    return "#1"\n', "2")


def test_originals_in_the_outputs_folders_stay(tmp_path, tmp_path_factory, crop):
    crop(tmp_path / "figures" / "me.png"), crop(tmp_path / "compensated" / "mine.png")
    originals = contents(tmp_path)
    for out in (tmp_path, tmp_path, tmp_path / "other"):
        correct(tmp_path, out)
        assert table(out, "07_compensated").file.tolist() == sorted(originals)
    correct(crop(tmp_path_factory.mktemp("elsewhere") / "a.png"), tmp_path)
    assert originals.items() <= contents(tmp_path).items()


def test_a_batchs_own_copies_cannot_be_its_input(folder, out):
    correct(folder, out)
    with pytest.raises(ValueError, match="would overwrite or move"):
        correct(out / "compensated", out)


@pytest.mark.parametrize("version", ["0.1", "0.2", "0.3"])
def test_an_older_versions_batch_is_set_aside_whole(tmp_path, out, crop, version):
    crop(out / "compensated" / "a.png"), crop(out / "compensated" / "é.png")
    (out / "tables").mkdir()
    (out / "tables" / "07_compensated.csv").write_text("file,error\na.png,\né.png,\n", "utf-8")
    if version == "0.2":  # which listed its files before it had a table
        (out / "tables" / "07_compensated.csv").unlink()
        (out / ".written").mkdir()
        lines = '\n["compensated/a.png", "1", "2"]\n["compensated/\\u00e9.png", null, null]\n["co'
        (out / ".written" / "07.jsonl").write_text(lines)
    if version == "0.3":  # likewise
        (out / "tables" / "07_compensated.csv").unlink()
        (state := out / ".faceillum" / "compensated").mkdir(parents=True)
        (state / "batch.json").write_text('{"notebook": "07", "found": [], "settings": "[]"}')
        entry = ["é.png", ["/home/ann/é.png", 1, 2, 3], "4", [{}], ["compensated/é.png"]]
        (state / "0.json").write_text(json.dumps({"entry": entry, "cards": []}))
    before = contents(out)
    crop(out / "compensated" / "mine.png")
    correct(crop(tmp_path / "in" / "a.png").parent, out)
    assert contents(earlier(out)) == before
    assert (out / "compensated" / "mine.png").exists()
    assert b"/home/ann" not in b"".join(contents(out, hidden=True).values())


@pytest.mark.slow
def test_the_command_fails_only_if_every_photograph_does(tmp_path, out, crop):
    (tmp_path / "in").mkdir(), (tmp_path / "in" / "a.jpg").touch()
    arguments = ["run", "10", "--photos", str(tmp_path / "in"), "--out", str(out)]
    with pytest.raises(SystemExit, match="every photograph failed"):
        main([*arguments, "-p", "aligned", "true"])
    assert len(table(out, "10_faces")) == 1
    crop(tmp_path / "in" / "b.png")
    main([*arguments, "-p", "aligned", "true"])


@pytest.mark.slow
def test_the_command_continues_after_ctrl_c_a_hangup_and_a_kill(do, tmp_path, out, faces):
    for index in range(150):
        save(tmp_path / "in" / f"{index}.png", faces.images[index])
    command = [sys.executable, "-m", "faceillum", "run", "10", "--photos", tmp_path / "in"]
    command += ["--out", out, "-p", "aligned", "true"]

    def heed():  # a shell's background jobs inherit ignored signals
        for one in (signal.SIGINT, signal.SIGHUP):
            signal.signal(one, signal.SIG_DFL)

    def copies():
        return {file: file.stat().st_ino for file in out.glob("corrected/*.png")}

    finished = {}
    for stop in (signal.SIGINT, signal.SIGKILL, signal.SIGHUP):
        process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=heed)
        while process.poll() is None and len(copies()) < len(finished) + 3:
            time.sleep(0.01)
        process.send_signal(stop)
        complaint = process.communicate()[1]
        assert process.returncode and finished.items() < copies().items()
        assert stop != signal.SIGINT or "the same command continues" in complaint
        finished = copies()
    assert "photographs from the last run" in subprocess.check_output(command, text=True)
    assert finished.items() <= copies().items() and not list(out.rglob(".part*"))
    (out / "10_your_photographs.ipynb").unlink()
    do(tmp_path / "in", tmp_path / "fresh")
    assert contents(out) == contents(tmp_path / "fresh")


RUN_0_1 = "from faceillum.runner import main; main()"
RUN_0_2 = "from faceillum.lab.runner import main; main()"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("commit", "code", "number"),
    [("db74aa3", RUN_0_1, "07"), ("42cc1c9", RUN_0_2, "10"), ("2f18903", RUN_0_2, "10")],
)
def test_an_out_that_a_release_really_wrote(tmp_path, photo, commit, code, number):
    archive = subprocess.run(["git", "archive", commit], capture_output=True)
    if archive.returncode:
        pytest.skip("needs the repository's history")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(release := tmp_path / "release", filter="data")
    pictures, out = tmp_path / "pictures", tmp_path / "pictures" / "results"
    save(pictures / "a.jpg", photo / 255), save(pictures / "b.png", photo[:, ::-1] / 255)
    arguments = ["run", number, "--photos", str(pictures), "--out", str(out)]
    if number == "07":
        its_own = ["--no-deps", "--target", release, "opencv-contrib-python-headless!=5.0.*"]
        subprocess.run([sys.executable, "-m", "pip", "--quiet", "install", *its_own], check=True)
        arguments += ["-p", "people", "synthetic01,synthetic02,synthetic03"]
    variables = os.environ | {"PYTHONPATH": str(release)}
    subprocess.run([sys.executable, "-c", code, *arguments], cwd=release, env=variables, check=True)
    copies, listing = ("compensated",) * 2 if number == "07" else ("corrected", "faces")
    (out / copies / "b.png").write_text("retouched by hand")
    before = contents(out)

    (pictures / "b.png").write_text("broken")
    main(arguments)
    after = {
        (name.split("/", 2)[2] if "earlier/" in name else name, content)
        for name, content in contents(out).items()
    }
    assert before.items() <= after
    assert os.listdir(out / copies) == ["a.jpg"]
    assert table(out, f"{number}_{listing}").file.tolist() == ["a.jpg", "b.png"]
    assert fi.read_image(out / copies / "a.jpg").shape == photo.shape[:2]
