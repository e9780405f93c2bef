import itertools
import shutil

import cv2
import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import ndimage

import faceillum as fi
from faceillum.capture.inspection import Inspection, open_capture
from faceillum.core.arrays import to_float
from faceillum.core.colour import to_linear, to_srgb
from faceillum.core.directions import FRONTAL, angle_between, unit
from faceillum.data.synthetic import portrait
from faceillum.lab.runner import main

from ..conftest import save
from ..stereo.scenes import photographs, rig, shape

LIGHTS, BALL = rig(12), shape(0)
IMAGES = fi.render(BALL, LIGHTS)[..., None] * [0.7, 0.5, 0.3]
SEVEN = fi.direction([0, 50, -50, 0, 0, 35, -35], [0, 0, 0, 45, -35, 40, 40])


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


@pytest.mark.parametrize("heading", ["photograph", "Photo", "name", "Bild", ""])
@pytest.mark.parametrize("name", ["shot {}.png", "shot {}", "D:/raw/Shot {}.CR3"])
def test_a_column_of_the_folders_files_is_the_column_of_files(tmp_path, heading, name):
    write(tmp_path, IMAGES[::-1])
    columns = {"lamp": range(12), heading: [name.format(11 - row) for row in range(12)]}
    write_table(tmp_path / "lights.csv", **columns)
    assert_reads_as(fi.read_capture(tmp_path, encoding="linear"))


def test_columns_that_only_may_name_files(tmp_path):
    write(tmp_path, IMAGES, "{}.png")
    write_table(tmp_path / "lights.csv", name=list("abcdefghijkl"), lamp=range(1, 13))
    assert_reads_as(fi.read_capture(tmp_path, encoding="linear"))
    write_table(tmp_path / "lights.csv", photo=[f"{number}.png" for number in range(1, 13)])
    with pytest.raises(FileNotFoundError, match="lists '12.png'"):
        fi.read_capture(tmp_path)
    write_table(tmp_path / "lights.csv", lamp=range(12), frame=range(11, -1, -1))
    with pytest.raises(ValueError, match="under lamp and frame: head the right column"):
        fi.read_capture(tmp_path)


def write_lp(path, names, count=12):
    rows = [f"{name} {x:.6f}\t{y:.6f} {z:.6f} " for name, (x, y, z) in zip(names, LIGHTS)]
    path.write_bytes("\r\n".join([str(count), *rows, ""]).encode("cp1252"))


@pytest.mark.parametrize(
    "name", ["shot {}.png", r"C:\Mes données\jpeg exports\Shot {}.JPG", '"/a b/shot {}.png"', None]
)
def test_an_rti_folder_as_it_comes(tmp_path, name):
    write(tmp_path, IMAGES[::-1] if name else IMAGES)
    write_lp(tmp_path / "dirs.LP", [(name or "DSC_{}.jpg").format(11 - k) for k in range(12)])
    for stray in ("untitled2.m", "run.sh", "settings.yml", "Makefile", "fit.ptm"):
        (tmp_path / stray).write_text("P1 = 3;")
    assert_reads_as(fi.read_capture(tmp_path, encoding="linear"))


def test_a_bad_lp_file_is_named(tmp_path):
    write(tmp_path, IMAGES)
    names = [f"shot {number}.png" for number in range(12)]
    cases = {
        "has 13 lights, and lists 12": (names, 13),
        "needs the count": (names, ""),
        "line 5: expected a name": ([*names[:3], "", *names[4:]], 12),
        "lists 'other.png'": ([*names[:11], "other.png"], 12),
        "11 lights for 12 photographs": (list("abcdefghijk"), 11),
    }
    for cause, arguments in cases.items():
        write_lp(tmp_path / "dirs.lp", *arguments)
        with pytest.raises((ValueError, FileNotFoundError), match=f"dirs.lp.*{cause}"):
            fi.read_capture(tmp_path)


@pytest.mark.parametrize("backdrop", [0, 0.4, 0.03, "half"])
def test_a_mirror_ball_without_a_mask(tmp_path, backdrop):
    write(tmp_path / "cat", IMAGES)
    behind = np.where(np.arange(96) < 50, 0.03, 0.4) if backdrop == "half" else backdrop
    write(tmp_path / "chrome", glints(LIGHTS) + ~BALL.mask * behind)
    if backdrop in (0, 0.4):
        assert_reads_as(fi.read_capture(tmp_path / "cat"))
    else:
        with pytest.raises(ValueError, match="chrome does not stand out.*add a mask.png"):
            fi.read_capture(tmp_path / "cat")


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
    images = [portrait(3, 10, light, ambient=0) for light in SEVEN]
    assert angle_between(fi.lights_from_face(map(to_linear, images)), SEVEN).mean() < 5
    with pytest.raises(ValueError, match="light moved"):
        fi.lights_from_face([to_linear(images[0])] * 4)
    write(tmp_path, IMAGES)
    with pytest.raises(ValueError, match="no lights.csv"):
        open_capture(tmp_path)


def test_the_workbench_refuses_wrong_lights(tmp_path):
    write(tmp_path, IMAGES)
    write_table(tmp_path / "lights.csv", LIGHTS * [1, -1, 1])
    with pytest.raises(ValueError, match=r"\(lights from lights.csv\).*y points down"):
        open_capture(tmp_path)


def inspected(images, lights):
    capture = fi.Capture("ball", list("abcdefghijkl"), list(images), lights, None, [])
    return Inspection(capture, fi.photometric_stereo(images, lights))


def test_the_report_finds_a_wrong_lamp_a_shaded_frame_and_a_failed_flash():
    images, lights = IMAGES.copy(), LIGHTS.copy()
    lights[7] = unit(lights[7] + [0.3, 0, 0])
    images[2, ::2] *= 0.6
    images[9] *= 0.02
    seen = inspected(images, lights)
    remarks = (report := seen.report()).remark
    assert (
        sorted(seen.worst(report, 2).index) == sorted(seen.worst(report, 5).index[:3]) == [2, 7, 9]
    )
    assert remarks[remarks != ""].index.tolist() == [2, 7, 9]
    assert remarks[[7, 9]].tolist() == ["lamp not where stated", "too dark"]


def test_long_names_are_shortened_above_pictures():
    seen = inspected(IMAGES, LIGHTS)
    seen.files = [f"2024-05-01 studio cat {number:03}.tif" for number in range(12)]
    assert seen.titles([3, 11]) == ["3: …003", "11: …011"]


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
    assert len(list((out / "captures" / "my ball").iterdir())) == 10
    assert len(pd.read_csv(out / "tables" / "11_photographs.csv")) == 4


@pytest.fixture(scope="module")
def real(real_data):
    def folder(name):
        if not (real_data / name).exists():
            pytest.skip(f"there is no {name} among the real data")
        return real_data / name

    return folder


def normals_of(folder):
    capture = open_capture(folder)
    return fi.photometric_stereo(capture.images, capture.lights, capture.mask).normals


@pytest.mark.slow
@pytest.mark.parametrize("name", ["dome_exif_90", "dome_exif_180", "dome_linear_jpeg"])
def test_real_awkward_captures_equal_their_control(real, name):
    found, control = (normals_of(real("awkward") / one) for one in (name, "dome_control"))
    assert angle_between(found, control).mean() < 0.2


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "count", "values"),
    [
        ("RealRTI/item7", 48, "sRGB"),
        ("RealRTI/item10", 48, "sRGB"),
        ("psmImages/cat", 12, "linear"),
        ("psmImages/gray", 12, "linear"),
        ("SevenLights", 7, "linear"),
    ],
)
def test_real_captures_load_and_pass(real, name, count, values):
    capture = open_capture(real(name))
    assert len(capture.lights) == count and f"Values: {values}" in repr(capture)


@pytest.mark.slow
def test_a_real_mirror_ball_out_of_step_or_without_its_mask(real, tmp_path):
    for name in ("cat", "chrome"):
        shutil.copytree(real("psmImages") / name, tmp_path / name, copy_function=shutil.copyfile)
        (tmp_path / name).chmod(0o755)
    (tmp_path / "cat" / "cat.0.tga").unlink()
    (tmp_path / "chrome" / "chrome.11.tga").unlink()
    with pytest.raises(ValueError, match="mirror ball in chrome.*takes the next one's light"):
        open_capture(tmp_path / "cat")
    (tmp_path / "chrome" / "chrome.mask.tga").unlink()  # its lower half is black on black
    with pytest.raises(ValueError, match="add a mask.png"):
        open_capture(tmp_path / "cat")


@pytest.mark.slow
def test_a_real_linear_face_of_eight_bits_without_its_lights(real, tmp_path):
    person = fi.load_faces(real("CroppedYale") / "yaleB05")
    seven = person[np.concatenate([person.nearest(light) for light in SEVEN])]
    write(tmp_path, seven.images[:, 2:])  # not of the aligned face's size, which is linear anyway
    capture = open_capture(tmp_path)
    assert "Values: linear" in repr(capture)
    assert angle_between(capture.lights, seven.lights).mean() < 13.5  # as sRGB: 25


@pytest.mark.slow
def test_a_real_faces_albedo_has_no_blotches(real):
    capture = open_capture(real("CroppedYale") / "yaleB05")
    albedo = fi.photometric_stereo(capture.images, capture.lights).albedo[60:170, 30:140]
    assert np.mean(albedo > 1.15 * ndimage.median_filter(albedo, 15)) < 0.006
