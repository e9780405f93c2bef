"""The controls' logic, without a browser. test_browser.py drives the real thing."""

import io

import numpy as np
import pytest
from PIL import Image

import faceillum as fi
from faceillum.lab import Workbench, controls, drag_lamp, explore

from ..conftest import save


@pytest.fixture(scope="module")
def bench():
    return Workbench()


def upload(bench, name, content, size=None):
    messages = [("start", b""), ("file", b""), ("piece", content[:99]), ("piece", content[99:])]
    for kind, piece in [*messages, ("end", b"")]:
        message = {"kind": kind, "name": name, "size": size or len(content)}
        bench.transfer._handle_custom_msg(message, [piece])


def test_the_download_is_the_whole_photograph_under_the_lamp(bench, album, monkeypatch):
    offered = {}
    monkeypatch.setattr(bench.transfer, "offer", offered.__setitem__)
    upload(bench, "me.png", (album / "=1+1.png").read_bytes())
    bench.lamp.sliders[0].value = -60
    bench.transfer._handle_custom_msg({"kind": "download"}, [])
    wanted = fi.relight(np.asarray(Image.open(album / "=1+1.png")), fi.direction(-60, 20))
    received = fi.read_image(io.BytesIO(offered["me_az-60_el+20.png"]), color=True)
    np.testing.assert_allclose(received, wanted, atol=0.51 / 255)


@pytest.mark.parametrize(
    ("size", "cause"),
    [(None, "is empty, damaged"), (500, "did not arrive"), (controls.MAX_UPLOAD + 1, "is over")],
)
def test_a_failure_takes_the_last_person_away(bench, album, size, cause):
    upload(bench, "me.png", (album / "=1+1.png").read_bytes())
    assert bench.rows and not bench.message.value
    upload(bench, "<b>.jpg", b"not a photograph", size)
    assert f"&lt;b&gt;.jpg {cause}" in bench.message.value
    assert not (bench.rows or bench.cards.value or bench.transfer.can_download)


def test_a_folder_of_cropped_faces(tmp_path, faces):
    for name, azimuth in {"left.png": 50, "right.png": -50}.items():
        save(tmp_path / name, faces.images[faces.nearest(fi.direction(azimuth, 0))[0]])
    bench = Workbench(aligned=True)
    bench.folder.value = str(tmp_path)
    assert bench.rows[0]["azimuth"] > 35 and "yaw" not in bench.rows[0]
    bench.photo.value = "right.png"
    assert bench.rows[0]["azimuth"] < -35
    bench.folder.value = str(tmp_path / "typo")
    assert "no such file or folder" in bench.message.value and not bench.rows


def test_any_error_in_a_callback_is_shown_until_it_is_over():
    controls_row, message, _ = explore(lambda n=1: {"a": np.eye(2) * (1 // n)}, n=(0, 3)).children
    controls_row.children[0].value = 0
    assert "ZeroDivisionError" in message.value
    controls_row.children[0].value = 1
    assert not message.value


def test_a_dragged_lamp_draws_once_and_moves_its_sliders():
    lights = []
    box = drag_lamp(lambda light: lights.append(light) or {"a": np.eye(2)}, start=(10, 5))
    box.children[2].children[1].children[1].value = [-30, 40]
    np.testing.assert_allclose(lights, fi.direction([10, -30], [5, 40]))
    assert [slider.value for slider in box.children[0].children] == [-30, 40]
