from pathlib import Path

import pytest

from faceillum.evaluation.pairs import read_pairs

NAMES = ["Ann_Lee/Ann_Lee_0001.jpg", "Ann_Lee/Ann_Lee_0002.jpg", "Bob/Bob_0003.jpg", "a b/c d.jpg"]
PHOTOS = [(name, Path("lfw", name)) for name in NAMES]


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "pairs.txt").write_text(text, encoding)
        rows, people = read_pairs(tmp_path / "pairs.txt", PHOTOS)
        return rows.tolist(), people

    return read


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("1\t1\r\nAnn_Lee\t1\t2\r\nBob\t3\tAnn_Lee\t2\r\n\r\n", "utf-8"),
        ("Ann_Lee  1 2\nBob 3 Ann_Lee 2", "utf-8-sig"),
        ('name;imagenum1;imagenum2;\n"Ann_Lee";1;2;\nBob;3;Ann_Lee;2\n;;;', "utf-16"),
    ],
)
def test_lfws_list(read, text, encoding):
    rows, people = read(text, encoding)
    assert rows == [[0, 1, 1], [2, 1, 0]]
    assert [people[name] for name in NAMES[:3]] == ["Ann_Lee", "Ann_Lee", "Bob"]


def test_a_list_of_paths(read):
    lines = [
        "path1 path2 same",
        "./Ann_Lee/Ann_Lee_0001.jpg lfw\\Ann_Lee\\Ann_Lee_0002.jpg 1",
        "Bob_0003.jpg, a b/c d.jpg, 0",
    ]
    assert read("\n".join(lines)) == ([[0, 1, 1], [2, 3, 0]], None)


def test_a_data_frames_csv_and_accents_as_macos_spells_them(tmp_path):
    (tmp_path / "pairs.csv").write_text(
        "x,y,same\nZoë.jpg,b.jpg,True\nb.jpg,Zoë.jpg,FALSE", "utf-8"
    )
    photos = [(name, Path(name)) for name in ("Zoe\u0308.jpg", "b.jpg")]
    assert read_pairs(tmp_path / "pairs.csv", photos)[0].tolist() == [[0, 1, 1], [1, 0, 0]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Bob 3 4", "line 1: 0 photographs are named Bob_0004"),
        ("10\nBob", "line 2: a pair is like"),
        ("Ann_Lee 1 two\nAnn_Lee 1 2", "line 1: a pair is like"),
        ("Ann_Lee one two\nAnn_Lee 1 2", "line 1: a pair is like"),
        ("Bob_0003.jpg Ann_Lee_0001.jpg no\nAnn_Lee 1 2", "line 1: a pair is like"),
        ("./Bob_0003.jpg Bob\\Bob_0003.jpg\nAnn_Lee 1 2", "line 1: a pair is like"),
        ("", "no pairs"),
    ],
)
def test_a_mistake_is_refused_even_on_the_first_line(read, text, message):
    with pytest.raises(ValueError, match=message):
        read(text)
