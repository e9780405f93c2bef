import cv2
import numpy as np
import pytest
from PIL import Image

import faceillum as fi
from faceillum.core.colour import to_srgb

from ..conftest import save
from .captures import BALL, IMAGES, LIGHTS, assert_reads_as, glints, write, write_table


def test_the_classroom_layout(tmp_path):
    for name, images in ("cat", IMAGES), ("chrome", glints(LIGHTS)):
        write(tmp_path / name, images, name + ".{}.tga")
        save(tmp_path / name / f"{name}.mask.tga", BALL.mask)
    for folder in tmp_path, tmp_path / "cat":
        assert_reads_as(capture := fi.read_capture(folder))
        assert (capture.mask == BALL.mask).all() and capture.files[2] == "cat.2.tga"
    (tmp_path / "chrome" / "chrome.3.tga").unlink()
    with pytest.raises(ValueError, match="chrome has 11 photographs and cat has 12"):
        fi.read_capture(tmp_path)


def test_diligents_layout_with_coloured_lamps(tmp_path):
    strengths = np.random.default_rng(0).uniform(0.4, 1.3, (12, 3))
    names = [f"{12 - index:03}.png" for index in range(12)]
    for name, image, strength in zip(names, IMAGES, strengths):
        cv2.imwrite(str(tmp_path / name), (65535 * image * strength)[..., ::-1].astype("u2"))
    (tmp_path / "filenames.txt").write_text("\r\n".join(names))
    np.savetxt(tmp_path / "light_directions.txt", LIGHTS)
    np.savetxt(tmp_path / "light_intensities.txt", strengths)
    save(tmp_path / "Normal_gt.png", BALL.normals)
    assert_reads_as(fi.read_capture(tmp_path), tolerance=1e-4)


@pytest.mark.parametrize(("suffix", "tolerance"), [("png", 0.008), ("JPG", 0.08)])
def test_srgb_files_under_room_light(tmp_path, suffix, tolerance):
    room = 0.05 + 0.15 * BALL.normals.clip(0)
    write(tmp_path, to_srgb(IMAGES + room), "IMG_{}." + suffix)
    save(tmp_path / f"room.{suffix}", to_srgb(room))
    names = [f"C:\\shots\\img_{number}.{suffix}" for number in range(12)]
    write_table(tmp_path / "Lights.csv", file=names)
    assert_reads_as(fi.read_capture(tmp_path), tolerance=tolerance)


@pytest.mark.parametrize("tags", [(1, 6, 8), (3, 1, 3), (6, 8, 3)])
def test_a_camera_that_points_down_tags_its_frames_at_random(tmp_path, tags):
    for number, image in enumerate(IMAGES[:, :80]):
        exif = Image.Exif()
        exif[0x0112] = tags[number % 3]
        save(tmp_path / f"{number}.png", image, exif=exif)
    write_table(tmp_path / "lights.csv")
    assert_reads_as(fi.read_capture(tmp_path), IMAGES[:, :80])


@pytest.mark.parametrize("edited", [0, 4])
def test_a_camera_on_its_side_is_believed(tmp_path, edited):
    exif = Image.Exif()
    exif[0x0112] = 6
    write(tmp_path, IMAGES[:edited, :80], "{}.png")
    for number in range(edited, 12):
        save(tmp_path / f"{number}.png", np.rot90(IMAGES[number, :80]), exif=exif)
    write_table(tmp_path / "lights.csv")
    assert_reads_as(fi.read_capture(tmp_path), IMAGES[:, :80])


def test_what_is_left_out_is_said(tmp_path):
    write(tmp_path, [*IMAGES[:11], 0 * IMAGES[0], IMAGES[0]])
    rows = [f"shot {k};" + ";".join(map(str, light)) for k, light in enumerate(LIGHTS)]
    text = "\n".join(["File;X;Y;Z", *rows]).replace(".", ",")
    (tmp_path / "lights.csv").write_text(text, "utf-8-sig")
    capture = fi.read_capture(tmp_path, encoding="linear")
    assert capture.lights == pytest.approx(LIGHTS[:11])
    assert "listed: shot 12.png" in repr(capture) and "black: shot 11.png" in repr(capture)


def test_errors_name_their_cause(tmp_path):
    write(tmp_path, IMAGES)
    write_table(tmp_path / "lights.csv", LIGHTS[:11])
    with pytest.raises(ValueError, match="11 lights for 12 photographs"):
        fi.read_capture(tmp_path)
    write_table(tmp_path / "lights.csv", file=range(12))
    with pytest.raises(FileNotFoundError, match="lists '0'"):
        fi.read_capture(tmp_path)
    write_table(tmp_path / "lights.csv")
    save(tmp_path / "mask.png", BALL.mask[1:])
    with pytest.raises(ValueError, match="mask.png's size"):
        fi.read_capture(tmp_path)
    save(tmp_path / "shot 3.png", IMAGES[0, 1:])
    with pytest.raises(ValueError, match="shot 3.png has the size"):
        fi.read_capture(tmp_path)
