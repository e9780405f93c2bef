import itertools

import cv2
import numpy as np
import pandas as pd
import pytest

import faceillum as fi
from faceillum.core.arrays import to_float
from faceillum.core.colour import to_linear, to_srgb
from faceillum.core.directions import FRONTAL, angle_between, unit
from faceillum.data.synthetic import portrait
from faceillum.lab.runner import main
from faceillum.workbench.capture import Inspection, open_capture

from ..conftest import save
from ..stereo.scenes import photographs, rig, shape

LIGHTS, BALL = rig(12), shape(0)
IMAGES = fi.render(BALL, LIGHTS)[..., None] * [0.7, 0.5, 0.3]


def glints(lights):
    halfways = np.tensordot(unit(lights + FRONTAL), BALL.normals, (1, 2))
    return np.minimum(3 * halfways.clip(0) ** 1500 + 0.03, 1) * BALL.mask


def write(folder, images, name="shot {}.png"):
    for number, image in enumerate(images):
        save(folder / name.format(number), image)


def write_table(path, lights=LIGHTS, **columns):
    azimuth, elevation = fi.angles(lights)
    pd.DataFrame({**columns, "azimuth": azimuth, "elevation": elevation}).to_csv(path, index=False)


def assert_reads_as(capture, images=IMAGES, tolerance=0.006):
    assert angle_between(capture.lights, LIGHTS).max() < 0.5
    strengths = np.linalg.norm(capture.lights, axis=1)[:, None, None, None]
    found = np.array([to_float(image) for image in capture.images]) / strengths
    assert np.quantile(np.abs(found - images), 0.99) < tolerance


def test_a_mirror_ball_with_a_window_in_it():
    lights = fi.direction([0, 40, -70, 10, 100], [0, 20, -10, 60, 0])
    images = glints(lights)
    images[:, 60:70, 30:40] = 1
    assert angle_between(fi.lights_from_sphere(images, 255 * BALL.mask), lights).max() < 0.5


def test_what_is_not_a_mirror_ball_is_refused():
    with pytest.raises(ValueError, match="glint"):
        fi.lights_from_sphere(IMAGES, BALL.mask)
    with pytest.raises(ValueError, match="image 11 shows no"):
        fi.lights_from_sphere([*glints(LIGHTS)[:11], 0.03 * BALL.mask], BALL.mask)
    with pytest.raises(ValueError, match="not round"):
        fi.lights_from_sphere(glints(LIGHTS), BALL.mask & (np.arange(96) < 60))


def test_the_classroom_layout(tmp_path):
    for name, images in ("cat", IMAGES), ("chrome", glints(LIGHTS)):
        write(tmp_path / name, images, name + ".{}.tga")
        save(tmp_path / name / f"{name}.mask.tga", BALL.mask)
    for folder in tmp_path, tmp_path / "cat":
        assert_reads_as(capture := fi.read_capture(folder))
        assert (capture.mask == BALL.mask).all() and capture.files[2] == "cat.2.tga"
    (tmp_path / "chrome" / "chrome.3.tga").unlink()
    with pytest.raises(ValueError, match="11 photographs and cat has 12"):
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


@pytest.mark.parametrize("material", ["clay", "plastic"])
@pytest.mark.parametrize("encoding", ["linear", "sRGB"])
def test_unmarked_files_show_their_encoding(tmp_path, material, encoding):
    images, _ = photographs(5, [material], LIGHTS)
    write(tmp_path, to_srgb(images) if encoding == "sRGB" else images)
    write_table(tmp_path / "lights.csv")
    assert f"Values: {encoding}" in repr(fi.read_capture(tmp_path))


def test_a_mirror_ball_beside_the_object(tmp_path):
    write(tmp_path, np.concatenate([IMAGES[..., 0], glints(LIGHTS)], axis=2))
    save(tmp_path / "mirror_mask.png", np.hstack([0 * BALL.mask, BALL.mask]))
    assert angle_between(fi.read_capture(tmp_path, encoding="linear").lights, LIGHTS).max() < 0.5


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
    with pytest.raises(ValueError, match="mask.png: the mask's size"):
        fi.read_capture(tmp_path)
    save(tmp_path / "shot 3.png", IMAGES[0, 1:])
    with pytest.raises(ValueError, match="shot 3.png has the size"):
        fi.read_capture(tmp_path)


def test_a_whole_face_gives_its_own_lights(tmp_path):
    lights = fi.direction([0, 50, -50, 0, 0, 35, -35], [0, 0, 0, 45, -35, 40, 40])
    images = [portrait(3, 10, light, ambient=0) for light in lights]
    assert angle_between(fi.lights_from_face(map(to_linear, images)), lights).mean() < 5
    with pytest.raises(ValueError, match="light moved"):
        fi.lights_from_face([to_linear(images[0])] * 4)
    write(tmp_path, IMAGES)
    with pytest.raises(ValueError, match="no lights.csv"):
        open_capture(tmp_path)


def inspected(images, lights):
    capture = fi.Capture("ball", list("abcdefghijkl"), list(images), lights, None, [])
    return Inspection(capture, fi.photometric_stereo(images, lights))


def test_the_report_finds_a_wrong_lamp_a_shaded_frame_and_a_failed_flash():
    images, lights = IMAGES.copy(), LIGHTS.copy()
    lights[7] = unit(lights[7] + [0.3, 0, 0])
    images[2, ::2] *= 0.6
    images[9] *= 0.02
    remarks = inspected(images, lights).report().remark
    assert remarks[remarks != ""].index.tolist() == [2, 7, 9]
    assert remarks[[7, 9]].tolist() == ["lamp not where stated", "too dark"]


def test_the_spanning_photographs_against_every_choice():
    rays = IMAGES[..., 0].reshape(12, -1)
    rays = rays / np.linalg.norm(rays, axis=1, keepdims=True)
    choices = itertools.combinations(range(12), 3)
    best = min(np.linalg.lstsq(rays[list(three)].T, rays.T)[1].mean() for three in choices)
    chosen, missed = inspected(IMAGES, LIGHTS).spanning(3, np.ones(12, bool))
    assert len(chosen) == 3 and missed == pytest.approx(best, rel=0.02)


@pytest.mark.slow
def test_the_workbench_on_a_grey_capture(tmp_path):
    write(folder := tmp_path / "my ball", to_srgb(IMAGES[:4, ..., 0]))
    write_table(folder / "lights.csv", LIGHTS[:4])
    main(["run", "11", "--capture", str(folder), "--out", str(out := folder / "results")])
    surface = fi.Surface.load(out / "captures" / "my ball" / "surface.npz")
    assert np.median(angle_between(surface.normals, BALL.normals)[BALL.mask]) < 1
    assert len(list((out / "captures" / "my ball").iterdir())) == 9
    assert len(pd.read_csv(out / "tables" / "11_photographs.csv")) == 4
