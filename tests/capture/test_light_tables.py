import numpy as np
import pytest

import faceillum as fi
from faceillum.capture.light_tables import read_lights

from .captures import IMAGES, LIGHTS, assert_reads_as, write, write_table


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


@pytest.mark.parametrize("name", ["lights.txt", "light_directions.txt", "rig.dat"])
@pytest.mark.parametrize("options", [{}, {"fmt": "%.4f", "delimiter": "\t", "header": "x y z"}])
def test_bare_rows_under_any_name(tmp_path, name, options):
    write(tmp_path, IMAGES)
    np.savetxt(tmp_path / name, 250 * LIGHTS, **options)
    assert_reads_as(fi.read_capture(tmp_path, tmp_path / name, "linear"))


@pytest.mark.parametrize(
    "text",
    [
        "0,0.6,0.8\n-0.6, 0, 0.8",
        "0;0,6;0,8\n−0,6;0;0,8",
        "0\t0,6\t0,8\n-0,6\t0\t0,8",
        "0 .6 .8  # top, near, bright\n-6e-1 0. .8",
        "x y z\n0  0.6 0.8\n-0.6 0 0.8",
        "lamp x y z\n7 0 0.6 0.8\n8 -0.6 0 0.8",
    ],
)
def test_rows_as_people_type_them(tmp_path, text):
    (tmp_path / "lights.txt").write_text(text, "utf-8")
    found = read_lights(tmp_path / "lights.txt", [tmp_path / "a.png", tmp_path / "b.png"])
    np.testing.assert_allclose(found.directions, [[0, 0.6, 0.8], [-0.6, 0, 0.8]], atol=1e-6)


def test_a_lamps_number_is_not_taken_for_x(tmp_path):
    (tmp_path / "lights.txt").write_text("1 0 0.6 0.8\n2 -0.6 0 0.8")
    with pytest.raises(ValueError, match="line 1: expected three numbers, or a header"):
        read_lights(tmp_path / "lights.txt", [tmp_path / "a.png", tmp_path / "b.png"])


@pytest.mark.parametrize(
    ("row", "cause"), [("0 0 0", "no direction"), ("1 2", "three numbers"), ("nan 0 1", "x 'nan'")]
)
def test_a_bad_bare_row_is_refused_by_its_files_name(tmp_path, row, cause):
    write(tmp_path, IMAGES[:3])
    (tmp_path / "lights.txt").write_text(f"0 0 1\n.5 0 1\n{row}")
    with pytest.raises(ValueError, match=f"lights.txt.*{cause}"):
        fi.read_capture(tmp_path, tmp_path / "lights.txt")
