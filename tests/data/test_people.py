"""Who is who: data sets and galleries must agree on every layout."""

import re

import pytest

import faceillum as fi
from faceillum.data.galleries import read_gallery

from ..conftest import save
from .samples import GREY


def lay_out(tmp_path, files):
    for name in files.split():
        save(tmp_path / "top" / f"{name}.png", GREY / 255)
    return tmp_path / "top"


def in_data_set(path):
    return " ".join(fi.load_faces(path).people)


def in_gallery(path):
    return " ".join(read_gallery(path).people.values())


@pytest.mark.parametrize("read", [in_data_set, in_gallery])
@pytest.mark.parametrize(
    ("files", "people"),
    [
        ("ann/1 bob/1", "ann bob"),
        ("ann/1 ann/2", "ann ann"),
        ("2021/1 2022/1 2023/1", "2021 2022 2023"),
        ("faces/2021/1 faces/2022/1", "2021 2022"),
        ("2023/ann/1 2024/bob/1", "ann bob"),
        ("ann/2023/a ann/2024/b bob/2023/a bob/2024/a", "ann ann bob bob"),
        ("ann/1 ann/old/2", "ann ann"),
        ("ann/a ann/rome/b bob/a", "ann ann bob"),
        ("test/ann/1 test/bob/1 train/ann/1 train/bob/1", "ann bob ann bob"),
        ("ann/test/1 ann/train/1 bob/test/1 bob/train/1", "ann ann bob bob"),
        ("study/class/ann/1 study/class/bob/1", "ann bob"),
        ("ann/1 bob/1 bob/subject1", "ann bob bob"),
        ("ann/1 ann/2 bob/yaleB01_P00A+000E+00", "ann ann bob"),
        ("1001/a 2001/a dev/a", "1001 2001 dev"),
    ],
)
def test_one_rule(tmp_path, read, files, people):
    assert read(lay_out(tmp_path, files)) == people


@pytest.mark.parametrize(
    ("files", "people"),
    [
        ("ann bob", "ann bob"),
        ("001 002", "001 002"),
        ("known/ann known/bob", "ann bob"),
        ("ann bob/1 bob/2", "ann bob bob"),
        ("known/ann known/bob/1", "ann bob"),
    ],
)
def test_a_gallerys_loose_files_are_named_after_their_people(tmp_path, files, people):
    assert in_gallery(lay_out(tmp_path, files)) == people


@pytest.mark.parametrize(
    ("read", "files", "first", "second"),
    [
        (in_gallery, "team/ann team/bob", "team team", "ann bob"),
        (in_gallery, "ann/beach ann/rome/1", "ann ann", "beach rome"),
        (in_gallery, "2023/ann 2024/ann 2024/bob", "2023 2024 2024", "ann ann bob"),
        (in_data_set, "ann/2023/1 ann/2024/1", "ann ann", "2023 2024"),
        (in_data_set, "test/1 train/1", "top top", "test train"),
        (in_data_set, "set1/ann/x/1 set1/ann/y", "ann ann", "x"),
        (in_data_set, "1 2 extra/3", "top top top", "extra"),
        (in_data_set, "ann/2023/1 ann/rome/1", "ann ann", "2023 rome"),
        (in_data_set, "in/ann/1 in/bob/1 out/ann/1 out/bob/1", "in in out out", "ann bob ann bob"),
    ],
)
def test_two_readings_are_both_shown_and_either_can_be_chosen(tmp_path, read, files, first, second):
    with pytest.raises(ValueError, match="two ways") as refusal:
        read(lay_out(tmp_path, files))
    choices = re.findall("give '(.*?)'", str(refusal.value))
    assert [read(path) for path in choices] == [first, second]


def test_a_gallery_may_be_a_list(tmp_path):
    folder = lay_out(tmp_path, "IMG_1 IMG_2")
    (folder / "who.csv").write_text("file,person\nIMG_2.png,Ann B\n")
    gallery = read_gallery(folder / "who.csv")
    assert gallery == ({"IMG_2.png": folder / "IMG_2.png"}, {"IMG_2.png": "Ann B"})
