"""CSV files as spreadsheets save and open them."""

import csv
import itertools
import re
import unicodedata
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from bs4 import UnicodeDammit

if TYPE_CHECKING:
    import pandas as pd

WORKBOOKS = (".xlsx", ".xlsm", ".xls", ".ods", ".numbers")
_WORKBOOK_STARTS = (b"PK\3\4", b"\xd0\xcf\x11\xe0")
_MOST_TITLE_LINES = 1000  # above the header
_ALIASES = {"filename": "file", "path": "file", "image": "file", "subject": "person"}
_FILE_OR_NUMBER = re.compile(r".*\.\w{3,4}|[-+−]?[\d.,]+°?")
_SUMMARY = re.compile(r"((grand |sub)?total|sum|average|mean):?", re.IGNORECASE)
_FORMULA = re.compile(r"(?!-\d+(\.\d+)?$)\s*[=+\-@]|[\t\r]")


@dataclass
class Table:
    """A CSV's text cells. `columns` are the `titles` as the user wrote them, made uniform."""

    path: Path
    titles: list[str]
    columns: list[str]
    rows: dict[int, list[str]]  # by line number

    def cell(self, line: int, column: str) -> str:
        return self.rows[line][self.columns.index(column)] if column in self.columns else ""

    def error(self, line: int, problem: str) -> ValueError:
        return ValueError(f"{self.path.name}, line {line}: {problem}")

    def angles(self, line: int) -> tuple[float, float]:
        """A row's azimuth and elevation, with either decimal mark and an optional degree sign."""
        return self._degrees(line, "azimuth", 360), self._degrees(line, "elevation", 90)

    def _degrees(self, line: int, column: str, limit: int) -> float:
        cell = self.cell(line, column)
        text = unicodedata.normalize("NFKC", cell).translate(str.maketrans("−–,", "--."))
        try:
            if abs(value := float(text.strip("'° "))) <= limit:
                return value
        except ValueError:
            pass
        raise self.error(line, f"{column} '{cell}' is not a number of degrees within ±{limit}")


def column_name(title: str) -> str:
    """'Azimuth (deg)' is azimuth."""
    without_unit = re.sub(r"[ _(\[]+(deg|degrees|°)[)\]]?$", "", title.strip().lower())
    name = re.sub(r"[\W_]+", "", without_unit)
    return _ALIASES.get(name, name)


def read_lines(path: Path) -> list[str]:
    """A text file's lines, in whatever encoding it was saved."""
    if path.is_dir():
        raise ValueError(f"{path.name} is a folder, not a CSV file")
    content = path.read_bytes() or b"\n"  # the decoder complains of an empty file
    if content.startswith(_WORKBOOK_STARTS):
        raise ValueError(f"{path.name} is a spreadsheet's workbook: save it as CSV")
    text = UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""
    return [line + "\n" for line in re.split(r"\r\n|\r|\n", text)]


def split_rows(lines: Iterable[str]) -> dict[int, list[str]]:
    """The filled cells by line number, of lines that need no header and have three cells or more.

    Spaces part the cells only where nothing else does, since a path may hold some.
    """
    rows = {}
    for number, line in enumerate(lines, 1):
        mark = next((mark for mark in "\t;," if line.count(mark) >= 2), None)
        cells = _cells([line], mark) if mark else re.split(r"[\s;,]", line)
        rows[number] = [cell.strip() for cell in cells if cell.strip()]
    return {number: cells for number, cells in rows.items() if cells}


def read_table(path: Path, *choices: tuple[str, ...]) -> Table:
    """The rows below the header that names all the columns of one of the choices."""
    lines = read_lines(path)
    for delimiter, required in itertools.product(",;\t| ", choices):
        for start in range(min(len(lines), _MOST_TITLE_LINES)):
            titles = [title.strip() for title in _cells(lines[start : start + 3], delimiter)]
            table = Table(path, titles, list(map(column_name, titles)), {})
            if set(required) <= set(table.columns):
                for name in (*required, "azimuth", "elevation"):
                    if table.columns.count(name) > 1:
                        raise ValueError(f"{path.name} has two columns named {name}")
                _read_rows(table, lines, start, delimiter, required[0])
                return table
    wanted = ", or ".join(map(" and ".join, choices))
    raise ValueError(f"{path.name} needs a header row with the columns {wanted}")


def _cells(lines: list[str], delimiter: str, strict: bool = False) -> list[str]:
    """The first record in these lines, or nothing if it is malformed."""
    try:
        return next(csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=strict))
    except csv.Error:
        return []


def _records(lines: list[str], start: int, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """Each record's first line number, and its lines: several if a quoted cell runs on."""
    reader, done = csv.reader(lines[start:], delimiter=delimiter, skipinitialspace=True), start
    try:
        for _ in reader:
            yield done + 1, lines[done : start + reader.line_num]
            done = start + reader.line_num
    except csv.Error:  # a cell of enormous length
        yield done + 1, lines[done:]


def _read_rows(table: Table, lines: list[str], start: int, delimiter: str, key: str) -> None:
    width, key_index = len(table.columns), table.columns.index(key)

    def looks_like_a_row(line: str) -> bool:
        cells = line.split(delimiter)
        return len(cells) == width and bool(_FILE_OR_NUMBER.fullmatch(cells[key_index].strip()))

    for line, record in _records(lines, start, delimiter):
        row = _cells(record, delimiter, strict=len(record) > 1)
        swallowed = [part for cell in row for part in cell.split("\n")[1:]]
        if len(record) > 1 and (not row or any(map(looks_like_a_row, swallowed))):
            raise table.error(line, 'a cell opens a quote (") and does not close it on its row')
        cells = [cell.strip() for cell in row] + [""] * width
        if any(cells[width:]):
            raise table.error(line, "more cells than the header has columns")
        if _SUMMARY.fullmatch(cells[0]):
            raise table.error(line, f"'{cells[0]}' sums up the other rows: delete this one")
        if any(cells) and list(map(column_name, row)) != table.columns:
            table.rows[line] = cells[:width]
    if not table.rows:
        raise ValueError(f"{table.path.name} has a header and no rows")


def write_table(table: "pd.DataFrame", path: Path) -> None:
    """Write a CSV that Excel opens with its accents. Text that it would run gets an apostrophe."""

    def as_text(cell: object) -> object:
        return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell

    safe = table.copy()
    for index, kind in enumerate(table.dtypes):
        if kind.kind == "O":
            safe.isetitem(index, table.iloc[:, index].map(as_text))
    path.parent.mkdir(parents=True, exist_ok=True)
    safe.rename(columns=as_text).to_csv(
        path, index=False, encoding="utf-8-sig", errors="backslashreplace"
    )
