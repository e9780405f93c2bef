"""CSV files as spreadsheets save and open them."""

import csv
import io
import re
import unicodedata
from pathlib import Path
from typing import TYPE_CHECKING

import charset_normalizer
import numpy as np

from ..core.directions import direction

if TYPE_CHECKING:
    import pandas as pd

_ALIASES = {"filename": "file", "path": "file", "image": "file", "subject": "person"}


def _column_name(cell: str) -> str:
    """'Azimuth (deg)' is azimuth."""
    name = re.sub(
        r"[\W_]+", "", re.sub(r"[ _(\[]+(deg|degrees|°)[)\]]?$", "", cell.strip().lower())
    )
    return _ALIASES.get(name, name)


def read_table(path: Path, required: tuple[str, ...]) -> dict[int, dict[str, str]]:
    """The rows below the header that names the required columns, keyed by line number."""
    text = charset_normalizer.from_bytes(
        path.read_bytes(), cp_isolation=["utf_8", "utf_16", "cp1252"]
    ).best()
    for delimiter in ",;\t|":
        reader = csv.reader(
            io.StringIO(str(text or ""), None), delimiter=delimiter, skipinitialspace=True
        )
        header = next(
            (
                names
                for row in reader
                if set(required) <= set(names := list(map(_column_name, row)))
            ),
            None,
        )
        if header is None:
            continue
        if twice := [
            name for name in (*required, "azimuth", "elevation") if header.count(name) > 1
        ]:
            raise ValueError(f"{path.name} has two columns named {twice[0]}")
        rows = {}
        for row in reader:
            cells = [cell.strip() for cell in row] + [""] * len(header)
            if any(cells[len(header) :]):
                raise ValueError(
                    f"{path.name}, line {reader.line_num}: more cells than the header has columns"
                )
            if any(cells) and list(map(_column_name, row)) != header:
                rows[reader.line_num] = dict(zip(header, cells))
        if not rows:
            raise ValueError(f"{path.name} has a header and no rows")
        return rows
    raise ValueError(f"{path.name} needs a header row with the columns {' and '.join(required)}")


def read_angles(path: Path, line: int, row: dict[str, str]) -> tuple[float, float]:
    """A row's azimuth and elevation, with either decimal mark and an optional degree sign."""

    def degrees(column: str, limit: int) -> float:
        cell = row.get(column, "")
        text = (
            unicodedata.normalize("NFKC", cell)
            .replace("−", "-")
            .replace("–", "-")
            .replace(",", ".")
        )
        try:
            if abs(value := float(text.strip("'° "))) <= limit:
                return value
        except ValueError:
            pass
        raise ValueError(
            f"{path.name}, line {line}: {column} '{cell}' is not a number of degrees within ±{limit}"
        )

    return degrees("azimuth", 360), degrees("elevation", 90)


def read_lights(path: str | Path) -> np.ndarray:
    """A rig's light directions (K, 3) from a CSV with the columns azimuth and elevation."""
    file = Path(path).expanduser()
    rows = read_table(file, ("azimuth", "elevation"))
    return np.array([direction(*read_angles(file, line, row)) for line, row in rows.items()])


def write_table(table: "pd.DataFrame", path: Path) -> None:
    """Write a CSV. Text that a spreadsheet would run as a formula gets a leading apostrophe."""

    def as_text(cell: object) -> object:
        return (
            f"'{cell}" if isinstance(cell, str) and re.match(r"\s*[=+\-@]|[\t\r]", cell) else cell
        )

    path.parent.mkdir(parents=True, exist_ok=True)
    table.map(as_text).rename(columns=as_text).to_csv(path, index=False, errors="backslashreplace")
