import shutil
import struct
import zlib

import numpy as np
import pandas as pd
import pillow_heif
import pytest
from PIL import Image
from scipy.io import savemat

import faceillum as fi
from faceillum.data.datasets import list_photos
from faceillum.data.synthetic import portrait
from faceillum.data.tables import read_lights, write_table
from faceillum.lab.notebook import as_names
from faceillum.lab.photos import compensate_photos, identity_table, light_table

from ..conftest import save

pillow_heif.register_heif_opener()
GREY = (np.add.outer(np.arange(24) * 4, np.arange(32) * 5)).astype(np.uint8)


@pytest.mark.parametrize(
    ("name", "mode", "options"),
    [
        ("a b é.PNG", "L", {}),
        ("p.png", "P", {}),
        ("a.png", "RGBA", {}),
        ("la.png", "LA", {}),
        ("a.tif", "RGB", {}),
        ("a.bmp", "RGB", {}),
        ("a.webp", "RGB", {"lossless": True}),
        ("a.pgm", "L", {}),
        ("cmyk.jpg", "CMYK", {"quality": 98}),
        ("p.JPEG", "RGB", {"quality": 98, "progressive": True}),
        ("a.HEIC", "RGB", {"quality": 95}),
        ("gif.png", "L", {"format": "GIF"}),
        ("subject01.leftlight", "L", {"format": "GIF"}),
    ],
)
def test_image_formats(tmp_path, name, mode, options):
    Image.fromarray(GREY).convert(mode).save(tmp_path / name, **options)
    grey, colour = fi.read_image(tmp_path / name), fi.read_image(tmp_path / name, color=True)
    assert grey.dtype == colour.dtype == np.float32 and colour.shape == (24, 32, 3)
    np.testing.assert_allclose(grey, GREY / 255, atol=0.02 if "quality" in options else 1e-6)


@pytest.mark.parametrize("top", [255, 4095, 65535])
@pytest.mark.parametrize("text", [False, True])
def test_pgm(tmp_path, top, text):
    values = np.rint(GREY / 255 * top).astype(">u2" if top > 255 else "u1")
    body = " ".join(map(str, values.ravel())).encode() if text else values.tobytes()
    (tmp_path / "a.pgm").write_bytes(
        f"P{2 if text else 5}\n# a comment\n32 24\n{top}\n".encode() + body
    )
    np.testing.assert_allclose(fi.read_image(tmp_path / "a.pgm"), GREY / 255, atol=2e-4)


@pytest.mark.parametrize("name", ["a.png", "a.tiff"])
def test_sixteen_bits(tmp_path, name):
    Image.fromarray(GREY.astype(np.uint16) * 3).save(tmp_path / name)
    np.testing.assert_allclose(fi.read_image(tmp_path / name), GREY * 3.0 / 65535, atol=1e-7)


@pytest.mark.parametrize("name", ["a.jpg", "a.heic", "a.tif", "a.png"])
def test_exif_rotation(tmp_path, name):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(GREY)).convert("RGB").save(
        tmp_path / name, exif=exif.tobytes(), **{"quality": 98} if name[2] in "jh" else {}
    )
    np.testing.assert_allclose(fi.read_image(tmp_path / name), GREY / 255, atol=0.02)


@pytest.mark.parametrize("suffix", ["png", "jpg", "pgm", "heic", "webp", "bmp", "gif"])
def test_truncated_and_empty_images_are_named(tmp_path, suffix):
    path = save(tmp_path / f"cut.{suffix}", np.random.default_rng(0).random((64, 64)))
    whole = path.read_bytes()
    for length in (len(whole) // 2, 20, 0):
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match=f"cut.{suffix} is"):
            fi.read_image(path)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("side", [17_000, 60_000])
def test_a_huge_image_is_refused_by_its_header(tmp_path, side):
    content = save(tmp_path / "huge.png", GREY / 255).read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + content[24:29]
    (tmp_path / "huge.png").write_bytes(
        content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:]
    )
    with pytest.raises(ValueError, match="huge.png is over the limit of 250 megapixels"):
        fi.read_image(tmp_path / "huge.png")


def test_missing_paths(tmp_path):
    for call in (fi.read_image, fi.load_faces):
        with pytest.raises(FileNotFoundError):
            call(tmp_path / "nothing")
    with pytest.raises(FileNotFoundError):
        fi.load_faces("")
    with pytest.raises(ValueError, match="no photographs"):
        fi.load_faces(tmp_path)


@pytest.fixture
def yale(tmp_path):
    for person, light in np.ndindex(2, 2):
        name = f"yaleB3{person}"
        save(
            tmp_path / "set" / name / f"{name}_P00{['A+000E+00', 'A-035E+40'][light]}.pgm",
            GREY / 255 / (1 + person + 2 * light),
        )
    return tmp_path / "set"


def assert_same(first, second):
    np.testing.assert_array_equal(first.images, second.images)
    np.testing.assert_allclose(first.lights, second.lights)
    assert first.people.tolist() == second.people.tolist()


def test_yale_b_as_it_is_found_in_the_wild(yale, caplog):
    clean = fi.load_faces(yale)
    assert clean.subsets.tolist() == [3, 1, 3, 1] and clean.lights[0, 0] > 0 and not caplog.records
    own = yale / "yaleB30"
    save(own / "yaleB30_P00_Ambient.pgm", np.zeros((48, 64)))
    for stray in (
        "WS_FTP.LOG",
        "DEADJOE",
        ".DS_Store",
        "yaleB30_P00A+050E-40.pgm.bad",
        "yaleB30_P00A+010E+00.pgm",
    ):
        (own / stray).write_text("x")
    save(yale / "__MACOSX" / "yaleB30_P00A+020E+10.pgm", GREY / 255)
    assert_same(fi.load_faces(yale.parent), clean)
    assert len(caplog.records) == 1
    assert all(
        reason in caplog.text for reason in ("ambient", "damaged by its makers", "A+010E+00.pgm is")
    )
    assert_same(
        fi.load_faces(shutil.make_archive(yale.parent / "zipped", "zip", yale.parent, "set")), clean
    )
    for file in yale.glob("yaleB31/*.pgm"):
        Image.open(file).save(file.with_suffix(".PNG"))
    assert_same(fi.load_faces(yale), clean)


def test_a_folder_for_each_person(tmp_path):
    for name in ("Zoë B/1.png", "Zoë B/day 2/1.png", "007/1.png", "preview.png"):
        save(tmp_path / "outer" / "inner" / name, GREY / 255)
    faces = fi.load_faces(tmp_path)
    assert (
        faces.people.tolist() == ["007", "Zoë B", "Zoë B"]
        and faces.lights is None
        and faces.subsets is None
    )
    assert fi.load_faces(tmp_path / "outer" / "inner" / "007").people.tolist() == ["007"]
    save(tmp_path / "outer" / "inner" / "007" / "odd.png", GREY[1:] / 255)
    with pytest.raises(ValueError, match="odd.png has size"):
        fi.load_faces(tmp_path)


def test_the_first_yale_set(tmp_path):
    for name in ("subject01.leftlight", "subject01.sad", "subject02.gif"):
        save(tmp_path / name, GREY / 255, format="GIF")
    assert fi.load_faces(tmp_path).people.tolist() == ["subject01", "subject01", "subject02"]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("file,person,azimuth,elevation\npics/é.png,007,-12.5,10\n", "utf-8"),
        ("File;Person;Azimuth (°);Elevation (°)\r\npics\\é.png;007;-12,5;10\r\n;;;\r\n", "cp1252"),
        (
            'My faces,,,\n\n person , elevation,azimuth,file\n"007", +10°,−12.5,pics/é.png',
            "utf-8-sig",
        ),
        ("file\tperson\tazimuth\televation\rpics/é.png\t007\t-1.25E+01\t10\r", "utf-16"),
    ],
)
def test_csv_as_spreadsheets_save_it(tmp_path, text, encoding):
    save(tmp_path / "pics" / "é.png", GREY / 255)
    (tmp_path / "list.csv").write_bytes(text.encode(encoding))
    assert_same(
        fi.load_faces(tmp_path / "list.csv"),
        fi.Faces(GREY[None] / np.float32(255), np.array(["007"]), fi.direction([-12.5], 10)),
    )


def test_names_that_look_alike_are_alike(tmp_path):
    save(tmp_path / "é.png", GREY / 255)
    (tmp_path / "list.csv").write_text(
        "file,person\né.png,Zoë B\ne\u0301.png,Zoe\u0308\u00a0B\n", "utf-8"
    )
    assert fi.load_faces(tmp_path / "list.csv").people.tolist() == ["Zoë B", "Zoë B"]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a.png,x", "header"),
        ("file,person,azimuth,elevation\na.png,x,left,0", "line 2: azimuth 'left'"),
        ("file,person,azimuth,elevation\na.png,x,1,0\na.png,x,,", "line 3: azimuth ''"),
        ("file,person,azimuth,elevation\na.png,x,1,5,0", "line 2: more cells"),
        ("file,person\na.png,", "line 2: the file or the person"),
        ("file,person\nb.png,x", "line 2: no such file: b.png"),
    ],
)
def test_bad_csv(tmp_path, text, cause):
    save(tmp_path / "a.png", GREY / 255)
    (tmp_path / "list.csv").write_text(text)
    with pytest.raises((ValueError, FileNotFoundError), match=f"list.csv.*{cause}"):
        fi.load_faces(tmp_path / "list.csv")


@pytest.mark.parametrize("convert", [np.uint8, np.float64, lambda values: values / 255])
def test_mat(tmp_path, convert):
    square = GREY[:, :24]
    savemat(
        tmp_path / "a.mat",
        {"fea": convert(np.array([square.ravel("F")] * 2)), "gnd": [[1.0], [12.0]]},
    )
    faces = fi.load_faces(tmp_path / "a.mat")
    np.testing.assert_allclose(faces.images, [square / 255] * 2, atol=1e-6)
    assert faces.people.tolist() == ["1", "12"]


def test_written_text_stays_text_and_numbers_stay_numbers(tmp_path):
    write_table(
        pd.DataFrame({"file": ["=1+1", "@x", "a"], "azimuth": [-30.5, 0, 5], "elevation": 0}),
        tmp_path / "t.csv",
    )
    assert pd.read_csv(tmp_path / "t.csv").file.tolist() == ["'=1+1", "'@x", "a"]
    np.testing.assert_allclose(read_lights(tmp_path / "t.csv"), fi.direction([-30.5, 0, 5], 0))


@pytest.mark.parametrize("value", ["a b,7", "['a b', 7]", " a b; 7 ", ["a b", 7]])
def test_list_parameters(value):
    assert as_names(value) == ["a b", "7"]


def test_a_batch_goes_on_after_failures(album):
    table = light_table(list_photos(album)).set_index("file")
    assert table.index.tolist() == ["=1+1.png", "empty.jpg", "wall.png", "été 2024/Zoë.JPG"]
    assert (
        table.azimuth.isna().tolist() == (table.error != "").tolist() == [False, True, True, False]
    )
    assert "empty" in table.error["empty.jpg"] and "no face" in table.error["wall.png"]


def test_copies_keep_size_colour_and_format_and_spare_the_originals(tmp_path, photo):
    for name in ("a/b.jpg", "c.heic", "d.webp", "e.gif", "f.tif", "g.bmp"):
        save(tmp_path / "in" / name, photo / 255)
    Image.fromarray(photo[..., 1].astype(np.uint16) * 257).save(tmp_path / "in" / "deep.png")
    photos = list_photos(tmp_path / "in")
    assert not compensate_photos(photos, tmp_path / "out").error.any()
    for name, file in photos.items():
        before, after = Image.open(file), Image.open(tmp_path / "out" / name)
        assert (before.size, before.mode, before.format) == (after.size, after.mode, after.format)
    with pytest.raises(ValueError, match="overwrite originals"):
        compensate_photos(photos, tmp_path / "in")


def test_identities_from_files_and_folders(tmp_path, album):
    for seed in (3, 4, 5, 6):
        save(tmp_path / f"head {seed}.png", portrait(seed))
    shutil.copytree(album / "été 2024", tmp_path / "Eileen" / "2024")
    (tmp_path / "bad.png").touch()
    table, failed = identity_table(list_photos(tmp_path), list_photos(album))
    assert table.person.fillna("").tolist() == ["unknown", "", "", "Eileen"]
    assert failed.file.tolist() == ["bad.png"]
