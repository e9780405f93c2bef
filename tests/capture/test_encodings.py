import cv2
import pytest
from PIL import Image

import faceillum as fi
from faceillum.capture import open_capture
from faceillum.core.colour import to_linear, to_srgb
from faceillum.core.directions import angle_between
from faceillum.data.synthetic import portrait

from ..conftest import save
from ..stereo.scenes import photographs
from .captures import IMAGES, LIGHTS, SEVEN, assert_reads_as, write, write_table


@pytest.mark.parametrize("material", ["clay", "plastic"])
@pytest.mark.parametrize("encoding", ["linear", "sRGB"])
@pytest.mark.parametrize("kind", ["png", "jpg", "16 bits"])
def test_unmarked_files_show_their_encoding(tmp_path, material, encoding, kind):
    images, _ = photographs(5, [material], LIGHTS)
    for number, image in enumerate(to_srgb(images) if encoding == "sRGB" else images):
        if kind == "16 bits":
            cv2.imwrite(tmp_path / f"{number}.png", (65535 * image).astype("u2"))
        else:
            save(tmp_path / f"{number}.{kind}", image, quality=95)
    write_table(tmp_path / "lights.csv")
    assert f"Values: {encoding}" in repr(fi.read_capture(tmp_path))


def test_a_cameras_jpeg_is_srgb(tmp_path):
    exif = Image.Exif()
    exif[0x010F] = "Any maker"
    for number, image in enumerate(IMAGES):
        save(tmp_path / f"{number}.jpg", image, exif=exif)
    write_table(tmp_path / "lights.csv")
    assert "sRGB, made linear (as the files say)" in repr(fi.read_capture(tmp_path))


@pytest.mark.parametrize("encoding", ["linear", "sRGB"])
def test_a_face_shows_its_encoding_without_its_lights(tmp_path, encoding):
    images = [portrait(3, 10, light, ambient=0) for light in SEVEN]
    write(tmp_path, map(to_linear, images) if encoding == "linear" else images)
    capture = open_capture(tmp_path)
    assert f"Values: {encoding}" in repr(capture)
    assert angle_between(capture.lights, SEVEN).mean() < 5


def test_a_room_that_is_all_black_changes_nothing(tmp_path):
    write(tmp_path, IMAGES)
    save(tmp_path / "room.png", 0 * IMAGES[0])
    write_table(tmp_path / "lights.csv")
    assert_reads_as(fi.read_capture(tmp_path))
