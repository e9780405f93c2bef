"""The controls' logic, without a browser. test_browser.py drives the real thing."""

import io

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageCms

import faceillum as fi
from faceillum.core import resize
from faceillum.core.warps import apply
from faceillum.data import portrait
from faceillum.data.images import open_image
from faceillum.lab import Run, drag_lamp, explore
from faceillum.photos import Workbench, controls, preview, screen
from faceillum.photos.cards import panels, whence
from faceillum.photos.findings import Refused, find_faces
from faceillum.photos.review import Review

from ..conftest import save


@pytest.fixture
def bench(tmp_path):
    return Workbench(run=Run("10", tmp_path / "out"))


@pytest.fixture(scope="module")
def two_people(tmp_path_factory):
    heads = [portrait(2, 20, fi.direction(50, 10)), portrait(3, -10, fi.direction(-60, 20))]
    pair = resize(np.hstack(heads), (900, 900 * 2 * heads[0].shape[1] // len(heads[0])))
    return save(tmp_path_factory.mktemp("pair") / "pair.png", pair)


def upload(bench, name, content, size=None):
    messages = [("start", b""), ("file", b""), ("piece", content[:99]), ("piece", content[99:])]
    for kind, piece in [*messages, ("end", b"")]:
        message = {"kind": kind, "name": name, "size": size or len(content)}
        bench.transfer._handle_custom_msg(message, [piece])


def download(bench):
    """The name and the pixels of what the button gives."""
    sent = []
    bench.transfer.send = lambda message, buffers: sent.append((message["name"], buffers[0]))
    bench.transfer._handle_custom_msg({"kind": "download", "request": "1"}, [])
    bench.downloads.submit(int).result()
    ((name, content),) = sent
    return name, fi.read_image(io.BytesIO(content), color=True)


def enter(bench, box, wait=True, **texts):
    texts = dict.fromkeys(bench.folder.form.boxes, "") | {
        key: str(one) for key, one in texts.items()
    }
    bench.folder.form._handle_custom_msg({"label": box, "texts": texts}, [])
    if wait and bench.folder.form.disabled:
        bench.folder.thread.join()


def test_the_download_is_the_whole_photograph_under_the_lamp(bench, album):
    upload(bench, "me.png", (album / "=1+1.png").read_bytes())
    bench.settings.lamp.sliders[0].value = -60
    name, received = download(bench)
    assert name == "me_az-60_el+20.png"
    wanted = fi.relight(np.asarray(Image.open(album / "=1+1.png")), fi.direction(-60, 20))
    np.testing.assert_allclose(received, wanted, atol=0.51 / 255)


@pytest.mark.parametrize("mode", ["Correct", "Relight"])
def test_the_preview_is_the_download_made_small(bench, two_people, mode):
    upload(bench, "pair.png", two_people.read_bytes())
    bench.settings.lamp.pad.value = [0, 70]
    bench.settings.mode.value = mode
    assert "2 faces" in bench.summary.value
    shown = fi.read_image(io.BytesIO(bench.settings.lamp.pad.picture), color=True)
    saved = resize(download(bench)[1], shown.shape)
    original = resize(fi.read_image(two_people, color=True), shown.shape)
    for half in np.array_split(np.arange(shown.shape[1]), 2):
        assert abs(shown - saved)[:, half].mean() < 0.3 * abs(original - saved)[:, half].mean()


def test_a_refused_face_keeps_its_number_and_its_card(bench, two_people, monkeypatch):
    def refusing_the_first(pixels, aligned):
        first, second = find_faces(pixels, aligned)
        return [Refused(first.photo, first.box, "turned too far"), second]

    monkeypatch.setattr(preview, "find_faces", refusing_the_first)
    upload(bench, "pair.png", two_people.read_bytes())
    assert "2 faces, of which 1 cannot be" in bench.summary.value
    _, refused, changed = bench.cards.value.split("faceillum-card")
    assert "face 1" in refused and "turned too far" in refused and "after" not in refused.split('"')
    assert "face 2" in changed and 'alt="after"' in changed


@pytest.mark.parametrize(
    ("size", "cause"),
    [(None, "is empty, damaged"), (500, "did not arrive"), (controls.MAX_UPLOAD + 1, "is over")],
)
def test_a_failure_takes_the_last_person_away(bench, size, cause):
    assert bench.rows and "<img" in bench.box.record and not bench.message.value
    upload(bench, "<b>.jpg", b"not a photograph", size)
    assert f"&lt;b&gt;.jpg {cause}" in bench.message.value
    assert not (bench.rows or bench.cards.value or bench.transfer.can_download)
    assert "<img" not in bench.box.record


def test_already_cropped_is_said_of_one_upload(bench, album):
    bench.aligned.value = True
    assert (
        "“already cropped”" in bench.rows[0]["error"] and "Failed: " in bench.cards.value
    )  # it is no crop
    assert not bench.transfer.can_download
    upload(bench, "me.png", (album / "=1+1.png").read_bytes())
    assert "yaw" in bench.rows[0] and not bench.aligned.value


def test_a_folder_of_cropped_faces_is_written_and_can_be_entered_again(tmp_path, faces):
    crops = {side: faces.images[faces.nearest(fi.direction(side, 0))[0]] for side in (50, -50)}
    save(tmp_path / "in" / "left.png", crops[50])
    bench = Workbench(aligned=True, run=Run("10", tmp_path / "out"))
    enter(bench, "folder", folder=f"'{tmp_path / 'in'}'")
    assert bench.rows[0]["azimuth"] > 35 and "yaw" not in bench.rows[0]
    save(tmp_path / "in" / "right.png", crops[-50])
    enter(bench, "folder", folder=f"'{tmp_path / 'in'}'")
    assert "Finished." in bench.box.record and not bench.folder.form.disabled
    assert {one.name for one in (tmp_path / "out/corrected").iterdir()} == {"left.png", "right.png"}
    bench.photo.value = "right.png"
    assert bench.rows[0]["azimuth"] < -35
    enter(bench, "folder", folder=tmp_path / "typo")
    assert "no such file or folder" in bench.folder.message.value


def test_a_batch_writes_what_download_gives_with_a_gallery_and_a_reference(bench, tmp_path):
    save(tmp_path / "in" / "a.png", portrait(2, 10, fi.direction(50, 10)))
    for person in (2, 3):
        save(tmp_path / "known" / f"person{person}.png", portrait(person))
    reference = save(tmp_path / "studio.png", portrait(4, 0, fi.direction(-50, 20)))
    enter(bench, "folder", folder=tmp_path / "in", gallery=tmp_path / "known", reference=reference)
    (copy,) = (tmp_path / "out" / "relit").rglob("a.png")
    np.testing.assert_array_equal(written := fi.read_image(copy, color=True), download(bench)[1])
    assert fi.angles(fi.estimate_light(written))[0] < -15
    table = pd.read_csv(tmp_path / "out" / "tables" / "10_faces.csv")
    assert table["person"][0] == bench.rows[0]["person"] == "person2"
    enter(bench, "reference")
    enter(bench, "gallery")
    assert bench.settings.mode.value == "Correct" and "person" not in bench.rows[0]


def test_a_stopped_batch_goes_on_in_its_own_light_even_after_run_all(
    bench, album, tmp_path, monkeypatch
):
    calls = []

    def until_stopped(photos, run, stop, lamps, **_):
        calls.append(lamps)
        return Review(pd.DataFrame(), b"", remaining=len(calls) == 1 and stop.wait(60))

    monkeypatch.setattr(screen, "review_photos", until_stopped)
    bench.settings.lamp.pad.value = [30, 10]
    for _ in range(2):
        enter(bench, "folder", wait=False, folder=album)
    again = Workbench(run=Run("10", tmp_path / "out"))
    again.folder.stop.click()
    again.folder.thread.join()
    assert "“Go on”" in again.box.record and again.folder.form.texts["folder"] == str(album)
    again.settings.lamp.pad.value = [-50, 0]
    again.folder.go_on.click()
    again.folder.thread.join()
    assert calls == [(30, 10)] * 2 and "Finished." in again.box.record


def test_a_missing_reference_is_named_by_its_box(bench, tmp_path):
    enter(bench, "reference", reference=tmp_path / "typo.jpg")
    assert "reference: no such file" in bench.folder.message.value


def test_the_screen_shows_a_profiles_colours_as_a_viewer_does(bench, photo):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    exchanged = srgb.replace(b"rXYZ", b"....").replace(b"bXYZ", b"rXYZ").replace(b"....", b"bXYZ")
    Image.fromarray(photo[..., ::-1]).save(file := io.BytesIO(), "PNG", icc_profile=exchanged)
    bench.settings.strength.value = 0
    upload(bench, "a.png", file.getvalue())
    for picture in (bench.before.value, bench.settings.lamp.pad.picture):
        shown = np.asarray(Image.open(io.BytesIO(picture)))
        np.testing.assert_allclose(shown.mean((0, 1)), photo.mean((0, 1)), atol=4)


def test_sliders_and_words_agree_with_the_lamp():
    drawn = []
    box = explore(lambda yaw=55: drawn.append(yaw) or {"a": np.eye(2)}, yaw=(-20, 80))
    box.controls[0].number.value = 12
    box.controls[0].slider.value = box.controls[0].slider.min  # its left end
    assert drawn == [55, 12, 80] and box.controls[0].number.value == 80
    named = {(0, 0): "the front", (50, 5): "the left", (-40, 30): "the upper right"}
    named |= {(5, -40): "below", (60, 85): "above", (130, 0): "the left and behind"}
    assert {angles: whence(*angles) for angles in named} == named


def test_what_lies_beyond_the_photograph_is_plain_grey(photo, tmp_path):
    file = open_image(save(tmp_path / "a.png", photo[40:200, 90:250] / 255))
    face = fi.find_portraits(file.pixels)[0]
    pictures = {key: np.float32(one) for key, one in panels(face, file, face.compensate()).items()}
    for name in ("fitted head", "before", "after"):
        np.testing.assert_allclose(pictures[name][[0, -1]], 128, atol=3)
    head = pictures["fitted head"]
    plaster = np.argwhere(abs(head - resize(pictures["before"], head.shape)).max(axis=2) > 2)
    middle = apply(face.window.matrix(len(head)), face.landmarks.mean(0))
    np.testing.assert_allclose(plaster.mean(0)[::-1], middle, atol=5)


def test_any_error_in_a_callback_is_shown_until_it_is_over():
    box = explore(lambda n=1: {"a": np.eye(2) * (1 // n)}, n=(0, 3))
    box.controls[0].value = 0
    assert "ZeroDivisionError" in box.message.value
    box.controls[0].value = 2
    assert not box.message.value and "n: 2" in box.record


def test_a_dragged_lamp_draws_once_and_moves_its_sliders():
    lights = []
    box = drag_lamp(lambda light: lights.append(light) or {"a": np.eye(2)}, start=(10, 5))
    box.lamp.pad.value = [-30, 40]
    np.testing.assert_allclose(lights, fi.direction([10, -30], [5, 40]))
    assert [slider.value for slider in box.controls] == [-30, 40]
