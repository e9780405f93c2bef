import contextlib
import os
import subprocess
import sys
import threading
import time
import tracemalloc
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
from PIL import Image, ImageSequence

import faceillum as fi
from faceillum.core import resize
from faceillum.core.parallel import use_scheduler
from faceillum.data import portrait
from faceillum.evaluation import ModelError, load_model, read_groups, under_lamps

from ..conftest import save

LIGHTS = fi.direction([20, -70], [10, 0])


def pixels(images):
    rows = [resize(np.asarray(image, np.float32), (12, 10)).ravel() for image in images]
    return [row - row.mean() for row in rows]


def apart(first, second):
    first, second = (one / np.linalg.norm(one) for one in pixels([first, second]))
    return np.linalg.norm(first - second)


def audit(embed, photos, people=None, **options):
    return fi.audit(embed, photos, people, **{"lights": LIGHTS, "aligned": True} | options)


@pytest.fixture(scope="module")
def crops(faces):
    return [resize(image, (48, 42)) for image in faces.images[faces.nearest()][:6]]


def test_distance_is_that_of_the_plain_call(crops, photo):
    for photos, aligned in ((crops[:2], True), ([photo / np.float32(255)], False)):
        report = audit(pixels, photos, aligned=aligned, ambient=0.3)
        wanted = [
            [apart(x, fi.relight(x, light, aligned, 0.3)) for light in LIGHTS] for x in photos
        ]
        np.testing.assert_allclose(report.distances, wanted, atol=1e-4)
        np.testing.assert_allclose(report.by_lamp.distance, np.mean(wanted, 0), atol=1e-4)
        assert report.by_lamp[["azimuth", "elevation"]].values.tolist() == [[20, 10], [-70, 0]]
        assert report.overall is None and "Intervals need 5 people" in report.notes[0]


def test_the_model_gets_images_like_those_given(crops, tmp_path):
    small = (255 * crops[0]).astype(np.uint8)
    kinds = [
        (small, (np.ndarray, "uint8", (48, 42))),
        (Image.fromarray(small), (Image.Image, "uint8", (48, 42))),
        (crops[0].astype(float), (np.ndarray, "float64", (48, 42))),
        (save(tmp_path / "ann.png", crops[0]), (np.ndarray, "uint8", (48, 42, 3))),
    ]
    for given, kind in kinds:
        seen = []
        audit(lambda images, seen=seen: seen.extend(images) or pixels(images), [given])
        assert [(type(x), np.asarray(x).dtype.name, np.shape(x)) for x in seen] == [kind] * 3


def test_a_model_may_spoil_its_input_and_reuse_its_output(crops):
    output, busy, before = np.empty((3, 120)), [], np.array(crops)

    def careless(images):
        assert not busy
        busy.append(True)
        output[:] = pixels(images)
        for image in images:
            image[:] = 0
        time.sleep(0.005)
        return busy.clear() or output

    np.testing.assert_allclose(audit(careless, crops).distances, audit(pixels, crops).distances)
    np.testing.assert_array_equal(crops, before)


def test_lost_faces_are_counted_and_rejected(crops):
    def needs_even_light(images):
        even = [image[:, :21].mean() > 0.5 * image[:, 21:].mean() for image in images]
        return [vector if found else None for vector, found in zip(pixels(images), even)]

    report = audit(needs_even_light, crops, list("abcdef"), false_matches=0.2)
    dark = report.by_lamp.iloc[1]
    assert report.by_lamp.lost.tolist() == [0, 6] and report.by_photo.lost.tolist() == [1] * 6
    assert np.isnan(dark.distance)
    assert (dark.lost_pairs, dark.unmatched_pairs, dark.impostor_pairs) == (6, 0, 0)
    assert (dark.false_rejections, dark.equal_error_rate, dark.rank_one) == (1, 1, 0)
    assert "its own relit copy" in report.notes[-1]


def test_unusable_photographs_are_listed_and_the_others_go_on(album):
    report = audit(pixels, album, aligned=False, lights=LIGHTS[0])
    failed = report.by_photo.set_index("file").error != ""
    assert sorted(failed[failed].index) == ["empty.jpg", "wall.png"]
    assert report.by_lamp[["lost", "faces"]].values.tolist() == [[0, 2]]
    assert "2 of 4 photographs" in report.notes[0]


@pytest.mark.parametrize(
    ("embed", "message"),
    [
        (lambda images: 1 / 0, "failed on photo 0, with ZeroDivisionError"),
        (lambda images: int("x"), "with ValueError"),
        (lambda images: None, "returned None for 3 images"),
        (lambda images: np.ones(128), "returned 128 results for 3 images"),
        (lambda images: np.ones((3, 2, 8)), r"shape \(2, 8\)"),
        (lambda images: np.ones(3), r"shape \(\)"),
        (lambda images: np.full((3, 8), np.nan), "NaN"),
        (lambda images: np.zeros((3, 8)), "zeros"),
        (lambda images: [np.ones(2 + k) for k in range(3)], "differ in length"),
    ],
)
def test_a_faulty_model_gets_a_clear_message(crops, embed, message):
    with pytest.raises(ModelError, match=message):
        audit(embed, crops[:2])


def test_bad_arguments_are_refused(crops, photo):
    refusals = {
        "labels": {"people": ["a"]},
        "vectors": {"lights": [(45, 20)]},
        "ambient": {"ambient": -1},
        "false_matches": {"false_matches": 0},
        "a pair is of position 9": {"pairs": [(0, 9, True)]},
        "a pair is two": {"pairs": [(0, 1)]},
        "threshold takes": {"threshold": -1},
        "metric": {"metric": "manhattan"},
        "group need": {"groups": list("aabbcc")},
        "no group is given for photo 5": {"people": range(6), "groups": [*"aabbc", None]},
        "single image": {"photos": crops[0]},
        "no photographs": {"photos": []},
        "no photograph could be used.*all black": {"photos": [np.zeros((48, 42))]},
        "not an aligned face": {"photos": [photo]},
        "load_model": {"embed": "model.py:embed"},
    }
    for message, options in refusals.items():
        with pytest.raises(ValueError, match=message):
            audit(**{"embed": pixels, "photos": crops} | options)


def test_photographs_stream(crops, monkeypatch):
    monkeypatch.setattr("faceillum.evaluation.auditing.under_lamps", lambda x, **_: [x.copy()] * 2)

    def peak(count):
        tracemalloc.start()
        report = audit(pixels, (resize(crops[k % 6], (192, 168)) for k in range(count)))
        size = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        assert len(report.by_photo) == count
        return size

    assert peak(600) < peak(100) + 1e6  # the 500 more photographs are 64 MB


@pytest.mark.ci
def test_a_model_from_a_file(crops, tmp_path):
    (tmp_path / "sizes_of_mine.py").write_text("STEP = 4")
    (tmp_path / "mine.py").write_text(
        "from sizes_of_mine import STEP\n"
        "def embed(images):\n    return [image[::STEP, ::STEP].ravel() for image in images]\n"
        "def broken(images):\n    raise KeyError('weights')"
    )
    wanted = audit(lambda images: [image[::4, ::4].ravel() for image in images], crops)
    found = audit(load_model(f"{tmp_path}/mine.py:embed", 1), crops)
    np.testing.assert_allclose(found.distances, wanted.distances)
    broken = "KeyError: 'weights'\n.*mine.py\", line 5, in broken"
    for name, message in {"broken": broken, "absent": "no function named"}.items():
        with pytest.raises(ModelError, match=message):
            audit(load_model(f"{tmp_path}/mine.py:{name}", 1), crops[:1])
    with pytest.raises(ValueError, match="file.py:function"):
        load_model("mine.py")


@pytest.mark.ci
def test_a_killed_program_takes_its_models_processes_along(tmp_path):
    (tmp_path / "mine.py").write_text("import os\ndef embed(images):\n    return [os.getpid()]")
    program = (
        "from faceillum.evaluation import load_model\n"
        "embed = load_model('mine.py:embed', 1)\n"
        "print(embed([])[0], flush=True)\n"
        "input()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
    with subprocess.Popen([sys.executable, "-c", program], cwd=tmp_path, **pipes) as parent:
        worker = psutil.Process(int(parent.stdout.readline()))
        parent.kill()
    deadline = time.monotonic() + 60
    with contextlib.suppress(psutil.NoSuchProcess):
        while worker.status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline
            time.sleep(0.1)


def test_the_model_runs_on_the_callers_thread_and_keeps_its_traceback(crops):
    threads = set()
    audit(lambda images: threads.add(threading.current_thread()) or pixels(images), crops)
    assert threads == {threading.current_thread()}

    def broken(images):
        raise KeyError("weights")

    before = set(threading.enumerate())
    with pytest.raises(ModelError, match=r'test_audit.py", line \d+, in broken') as caught:
        audit(broken, crops)
    assert isinstance(caught.value.__cause__, KeyError)
    assert set(threading.enumerate()) <= before


def test_large_photographs_are_relit_only_as_the_model_takes_them(crops, monkeypatch):
    wanted, waiting = audit(pixels, crops), []

    def counted(photo, **given):
        return (waiting.append(1) or image for image in under_lamps(photo, **given))

    def embed(images):
        assert len(waiting) <= len(images) == 1
        return waiting.clear() or pixels(images)

    monkeypatch.setattr("faceillum.evaluation.auditing.under_lamps", counted)
    monkeypatch.setattr("faceillum.evaluation.embedding._PIXELS_AHEAD", 1000)
    monkeypatch.setattr("faceillum.evaluation.models._BATCH_PIXELS", 1000)
    np.testing.assert_array_equal(audit(embed, crops).embeddings, wanted.embeddings)


def test_embeddings_are_as_the_model_gave_them(crops):
    report = audit(lambda images: [row[None] for row in pixels(images)], [0 * crops[0], *crops])
    assert report.embeddings.shape == (7, 3, 120) and np.isnan(report.embeddings[0]).all()
    np.testing.assert_array_equal(report.embeddings[1:, 0], pixels(crops))


def test_an_iterator_may_reuse_its_image(crops, tmp_path):
    frames = [(255 * crop).astype(np.uint8) for crop in crops]
    first, *others = map(Image.fromarray, frames)
    first.save(tmp_path / "frames.tif", save_all=True, append_images=others)
    buffer = np.empty_like(frames[0])
    refilled = (np.copyto(buffer, frame) or buffer for frame in frames)
    with Image.open(tmp_path / "frames.tif") as film:
        for photos in (refilled, ImageSequence.Iterator(film)):
            np.testing.assert_array_equal(audit(pixels, photos).embeddings[:, 0], pixels(frames))


def test_a_folders_labels_are_taken_by_name(crops, tmp_path):
    people = {f"{number}.png": f"person {number}" for number in (1, 2, 10)}
    for name, crop in zip(people, crops):
        save(tmp_path / name, crop)
    for labels in (people, pd.Series(people)):
        table = audit(pixels, tmp_path, labels, groups=labels).by_photo
        assert dict(zip(table.file, table.person)) == dict(zip(table.file, table.group)) == people
    with pytest.raises(ValueError, match="a folder has no order"):
        audit(pixels, tmp_path, list(people.values()))
    with pytest.raises(ValueError, match="no person is given for 10.png"):
        audit(pixels, tmp_path, {"1.png": "Ann", "2.png": "Bob"})


def test_a_series_by_name_is_never_taken_in_turn(crops):
    photos, tones = dict(zip("abc", crops)), pd.Series({"c": "dark", "b": "pale", "a": "pale"})
    for index in (tones.index, map(Path, tones.index)):
        report = audit(pixels, photos, [1, 2, 3], groups=tones.set_axis(list(index)))
        assert report.by_photo.group.tolist() == ["pale", "pale", "dark"]
    with pytest.raises(ValueError, match="no group is given for a"):
        audit(pixels, photos, [1, 2, 3], groups=tones.rename({"a": "typo"}))
    with pytest.raises(ValueError, match="a pair is two positions"):
        audit(pixels, photos, pairs=[0, 1, True])


def test_a_csvs_groups_however_they_are_spelt(tmp_path):
    rows = ["File;Person;Skin Tone", "a;Ann;très clair", "b;Bob;tre\u0300s\xa0clair", "c;Cy;"]
    for name in "abc":
        (tmp_path / name).touch()
    (file := tmp_path / "list.csv").write_text("\n".join(rows), "utf-8")
    assert read_groups(str(file), "skin_tone").tolist() == ["très clair"] * 2 + ["not given"]
    file.write_text("\n".join([*rows, "a;Bob;"]), "utf-8")
    with pytest.raises(ValueError, match="line 5: a is listed as Ann, and here as Bob"):
        read_groups(str(file), "Skin Tone")


def test_only_the_second_of_a_pair_is_relit_and_the_unpaired_are_not_read(crops):
    seen, photos = [], [*crops[:3], "no such file.png"]
    pairs = [(0, 1, True), (2, 1, False)]
    report = audit(lambda images: seen.extend(images) or pixels(images), photos, pairs=pairs)
    assert len(seen) == 3 + len(LIGHTS) and not report.by_photo.error.any()
    assert report.by_photo.enrolled.tolist() == [True, True, True, False]
    assert report.by_photo.relit.tolist() == [False, True, False, False]


def test_a_profile_is_enrolled_and_its_own_pairs_are_counted_as_dropped():
    photos = [portrait(1, yaw=88), portrait(1), np.full((90, 120, 3), 0.5)]
    report = audit(pixels, photos, list("aaa"), aligned=False, lights=LIGHTS[0], threshold=1)
    assert report.by_photo.enrolled.tolist() == [True, True, False]  # the wall's vector is zero
    assert report.overall[["genuine_pairs", "dropped_pairs"]].values.tolist() == [[1, 5]] * 2
    assert any("5 pairs are left out" in note for note in report.notes)


@pytest.mark.slow
def test_on_a_cluster_a_function_runs_on_the_workers(crops):
    from distributed import LocalCluster

    options = {"host": "127.0.0.1", "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}}
    with LocalCluster(n_workers=1, threads_per_worker=2, **options) as cluster:
        use_scheduler(cluster.scheduler_address)
        try:
            report = audit(lambda images: [[1, os.getpid()] for _ in images], crops)
        finally:
            use_scheduler(None)
    assert os.getpid() not in report.embeddings and np.isfinite(report.embeddings).all()
