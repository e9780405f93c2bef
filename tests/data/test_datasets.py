import shutil
import zipfile

import h5py
import numpy as np
import pytest
import scipy.sparse
from PIL import Image
from scipy.io import savemat

import faceillum as fi
from faceillum.core import resize
from faceillum.data import datasets, folders

from ..conftest import save
from .samples import GREY, assert_same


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
    for name in ("Zoë B/1.png", "Zoë B/day 2/1.png", "007/1.png"):
        save(tmp_path / "outer" / "inner" / name, GREY / 255)
    save(tmp_path / "preview.png", GREY / 255)
    (tmp_path / "outer" / "inner" / "load.m").write_text("P1 = imread('1.png');")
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


def test_the_makers_own_extras_raise_no_warning(yale, caplog):
    save(yale / "yaleB30" / "yaleB30_P00_Ambient.pgm", np.zeros((48, 64)))
    for extra in ("WS_FTP.LOG", "DEADJOE", "yaleB30_P00.info", "yaleB30_P00A+050E-40.pgm.bad"):
        (yale / "yaleB30" / extra).write_text("x")
    assert len(fi.load_faces(yale)) == 4
    assert not caplog.records


def test_people_keep_the_order_asked_for(faces):
    asked = [faces.names[3], faces.names[1]]
    two = faces.of(*asked)
    assert two.names == two[two.subsets == 1].names == list(two.surfaces()) == asked
    assert two.people[two.nearest()].tolist() == asked


def write_zip(path, names, tmp_path):
    picture = save(tmp_path / "face.png", GREY / 255).read_bytes()
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in names:
            archive.writestr(name, picture if name.endswith("png") else bytes(10**6))
    return path


def test_zips_from_windows_and_macos(tmp_path):
    path = write_zip(tmp_path / "a.zip", [r"faces\ann\1.png", r"faces\ZoXYZ\1.png"], tmp_path)
    path.write_bytes(path.read_bytes().replace(b"XYZ", "e\u0308".encode()))  # unflagged UTF-8
    assert fi.load_faces(path).names == ["Zoë", "ann"]


def test_only_a_zips_photographs_count_toward_its_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(folders, "MAX_UNZIPPED_FILE", 10**5)
    path = write_zip(tmp_path / "a.zip", ["ann/1.png", "ann/film.mp4"], tmp_path)
    assert len(fi.load_faces(path)) == 1
    with pytest.raises(ValueError, match="b.zip is over the limit.*ann/2.tif"):
        fi.load_faces(write_zip(tmp_path / "b.zip", ["ann/1.png", "ann/2.tif"], tmp_path))


def test_a_set_too_large_for_memory_is_refused(yale, monkeypatch):
    monkeypatch.setattr(datasets, "MAX_SET_PIXELS", 3 * GREY.size)
    with pytest.raises(ValueError, match="over the limit.*4 images"):
        fi.load_faces(yale)


@pytest.mark.parametrize("place", [0, 39, 60, -22])
def test_a_damaged_zip_is_named(tmp_path, place):
    path = write_zip(tmp_path / "a.zip", ["ann/1.png"], tmp_path)
    content = bytearray(path.read_bytes())
    content[place] ^= 0xFF
    path.write_bytes(content)
    with pytest.raises(ValueError, match="a.zip cannot be unzipped"):
        fi.load_faces(path)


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


@pytest.mark.parametrize("shape", [(32, 32), (60, 40), (55, 44), (112, 92)])
@pytest.mark.parametrize("packing", ["rows", "columns", "by row", "sparse", "stack", "7.3"])
def test_mat_packings(tmp_path, faces, shape, packing):
    images = np.array([resize(image, shape) for image in faces.images[::23]], float)
    rows, labels = images.swapaxes(1, 2).reshape(len(images), -1), np.arange(len(images)) // 2
    pixels = {
        "columns": rows.T,
        "by row": images.reshape(len(images), -1),
        "sparse": scipy.sparse.csc_matrix(rows),
        "stack": np.moveaxis(images, 0, -1),
    }.get(packing, rows)
    if packing == "7.3":
        with h5py.File(tmp_path / "a.mat", "w", userblock_size=512) as file:
            for name, values in {"X": pixels.T, "Y": labels[None] * 1.0}.items():
                file.create_dataset(name, data=values).attrs["MATLAB_class"] = np.bytes_("double")
        with (tmp_path / "a.mat").open("r+b") as file:
            file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")
    else:
        savemat(tmp_path / "a.mat", {"X": pixels, "Y": labels[:, None]})
    loaded = fi.load_faces(tmp_path / "a.mat")
    np.testing.assert_allclose(loaded.images, images, atol=1e-6)
    assert loaded.people.tolist() == list(map(str, labels))


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ({"A": 1}, "fea and gnd, or X and Y"),
        ({"X": np.ones((3, 16)), "Y": [1, 2]}, "not 2 images"),
        ({"X": np.ones((2, 5, 2)), "Y": [1, 2]}, "first axis or the last"),
        ({"X": np.ones((2, 16)), "Y": [1, np.nan]}, "no NaN"),
        ({"X": np.random.default_rng(0).random((2, 2400)), "Y": [1, 2]}, "do not fold"),
        ({"X": np.random.default_rng(0).normal(size=(2, 64)), "Y": [1, 2]}, "never negative"),
    ],
)
def test_bad_mat(tmp_path, content, cause):
    savemat(tmp_path / "a.mat", content)
    with pytest.raises(ValueError, match=f"a.mat: .*{cause}"):
        fi.load_faces(tmp_path / "a.mat")
