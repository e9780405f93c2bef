import zipfile

import numpy as np
import pandas as pd
import pytest

import faceillum as fi
from faceillum.data import read_rig
from faceillum.data.tables import read_table, write_table

from ..conftest import save
from .samples import GREY, assert_same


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
        ("file,person\na.png,x\nTotal,1", "line 3: 'Total' sums up"),
        ('file,person,notes\na.png,x,"tall\na.png,y,', "line 2: a cell opens a quote"),
        ('file,person,notes\na.png,x,"tall\na.png,y,"short"', "line 2: a cell opens a quote"),
        ('file,person,notes\na.png,x,"tall\na.png,y,6"\na.png,z,', "line 2: a cell opens a quote"),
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


def test_written_text_stays_text_and_numbers_stay_numbers(tmp_path):
    write_table(
        pd.DataFrame({"file": ["=1+1", "@x", "a"], "azimuth": [-30.5, 0, 5], "elevation": 0}),
        tmp_path / "t.csv",
    )
    assert pd.read_csv(tmp_path / "t.csv").file.tolist() == ["'=1+1", "'@x", "a"]
    np.testing.assert_allclose(read_rig(tmp_path / "t.csv").lights, fi.direction([-30.5, 0, 5], 0))


def test_notes_may_hold_quotes_and_lines(tmp_path):
    text = 'file,person,notes\na.png,x,"one\ntwo, three, four"\nb.png,y,6" tall\nc.png,z,"Z" said'
    (tmp_path / "list.csv").write_text(text)
    table = read_table(tmp_path / "list.csv", ("file", "person"))
    assert {line: table.cell(line, "person") for line in table.rows} == {2: "x", 4: "y", 5: "z"}


@pytest.mark.parametrize("name", ["Иван", "−5", "é", "李", "Å"])
def test_short_utf8_is_utf8(tmp_path, name):
    (tmp_path / "list.csv").write_bytes(f"file,person\na,{name}\n".encode())
    assert read_table(tmp_path / "list.csv", ("file", "person")).cell(2, "person") == name


def test_excel_finds_the_accents_in_our_tables(tmp_path):
    write_table(pd.DataFrame({"person": ["Zoë"]}), tmp_path / "t.csv")
    assert (tmp_path / "t.csv").read_bytes().split() == [b"\xef\xbb\xbfperson", "Zoë".encode()]


@pytest.mark.parametrize("read", [fi.load_faces, read_rig])
def test_a_workbook_is_told_to_become_a_csv(tmp_path, read):
    with zipfile.ZipFile(tmp_path / "list.xlsx", "w") as workbook:
        workbook.writestr("xl/workbook.xml", "")
    with pytest.raises(ValueError, match="list.xlsx is a spreadsheet's workbook: save it as CSV"):
        read(tmp_path / "list.xlsx")


def test_a_rig_keeps_its_own_columns_and_angles(tmp_path):
    (tmp_path / "rig.csv").write_text("Lamp;Azimuth (deg);elevation;\n007;270;12,25;\n008;0;90;\n")
    rig = read_rig(tmp_path / "rig.csv")
    np.testing.assert_allclose(rig.lights, fi.direction([-90, 0], [12.25, 90]), atol=1e-12)
    assert rig.rows(rig.lights[::-1]).to_dict("list") == {
        "Lamp": ["008", "007"],
        "azimuth": [0, 270],
        "elevation": [90, 12.25],
    }
