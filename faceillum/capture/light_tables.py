"""The lights of a capture's photographs: from a CSV, an .lp file, bare rows, or the names."""

import contextlib
import functools
import math
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np

from ..core.directions import direction, unit
from ..data.folders import named_as_image
from ..data.tables import Table, read_lines, read_table, split_rows
from .folders import only

_ANGLES_IN_NAME = re.compile(r"A([+-]\d{3})E([+-]\d\d)")  # as in Yale B
_BARE_ROW = re.compile(r"\s*(#.*\s+)*([-+−]?\d*[.,]?\d+\.?(e[-+]?\d+)?[\s;,]+){3}", re.IGNORECASE)
_OF_LAMPS = ("azimuth", "elevation", "x", "y", "z", "strength")  # columns

_Rows = tuple[list[Path], np.ndarray, np.ndarray | None]  # photographs, vectors, strengths


class LitPhotos(NamedTuple):
    """Photographs, their lights (K, 3), and each lamp's strength in red, green and blue."""

    photos: list[Path]
    directions: np.ndarray | None = None
    strengths: np.ndarray | None = None


def lights_in_names(photos: list[Path]) -> LitPhotos | None:
    """The lights that names such as A+035E-20 state, if most do. Files marked .bad are left out."""
    named = {photo: match for photo in photos if (match := _ANGLES_IN_NAME.search(photo.name))}
    if len(named) <= len(photos) / 2:
        return None
    angles = {photo: match.groups() for photo, match in named.items() if photo.suffix != ".bad"}
    return LitPhotos(list(angles), direction(*np.array(list(angles.values()), float).T))


def read_lights(path: Path, photos: list[Path]) -> LitPhotos:
    """Those of a folder's photographs that a table lists, with their lamps' unit vectors."""
    read = _bare if _BARE_ROW.match("".join(read_lines(path))) else _csv
    photos, vectors, strengths = (_lp if path.suffix.lower() == ".lp" else read)(path, photos)
    for what, rows in ("lights", vectors), ("strengths", strengths):
        if rows is not None and len(rows) != len(photos):
            raise ValueError(f"{path.name} gives {len(rows)} {what} for {len(photos)} photographs")
    if not vectors.any(axis=1).all():
        raise ValueError(f"{path.name}: x, y and z give no direction if they are all 0")
    if strengths is not None and not (strengths > 0).all():
        raise ValueError(f"{path.name}: every lamp's strength must be above 0")
    return LitPhotos(photos, unit(vectors), strengths)


def _bare(path: Path, photos: list[Path]) -> _Rows:
    """Rows of x y z, with any of DiLiGenT's other two files beside them."""
    names, strengths = path.with_name("filenames.txt"), path.with_name("light_intensities.txt")
    if names.exists():
        photos = _listed([one.strip() for one in read_lines(names) if one.strip()], photos, names)
    return photos, _triples(path), _triples(strengths) if strengths.exists() else None


def _triples(path: Path) -> np.ndarray:
    """A fourth number is refused: it may be a lamp's number before x, or a strength after z."""
    rows = split_rows(line.partition("#")[0] for line in read_lines(path))
    table = Table(path, [], ["x", "y", "z"], rows)
    if odd := [line for line, cells in rows.items() if len(cells) != 3]:
        raise table.error(odd[0], "expected three numbers, or a header that names the columns")
    return _numbers(table, "xyz")


def _lp(path: Path, photos: list[Path]) -> _Rows:
    """RTI's light file: a count, and then a name and x, y and z on each line."""
    lines = enumerate(map(str.strip, read_lines(path)), 1)
    rows = {number: line.rsplit(maxsplit=3) for number, line in lines if line}
    count = "".join(rows.pop(min(rows, default=0), []))
    if not count.isdecimal() or not rows:
        raise ValueError(f"{path.name} needs the count of lights, and then lines of name x y z")
    table = Table(path, [], ["file", "x", "y", "z"], rows)
    if short := [number for number, row in rows.items() if len(row) < 4]:
        raise table.error(short[0], "expected a name, and then x, y and z")
    if int(count) != len(rows):
        raise ValueError(f"{path.name} says that it has {count} lights, and lists {len(rows)}")
    names = [row[0].strip('"') for row in rows.values()]
    named = any(_matches(name, photos) for name in names)
    return _listed(names, photos, path) if named else photos, _numbers(table, "xyz"), None


def _csv(path: Path, photos: list[Path]) -> _Rows:
    table = read_table(path, ("azimuth", "elevation"), ("x", "y", "z"))
    if {"azimuth", "elevation"} <= set(table.columns):
        vectors = np.array([direction(*table.angles(line)) for line in table.rows])
    else:
        vectors = _numbers(table, "xyz")
    strengths = _numbers(table, ["strength"] * 3) if "strength" in table.columns else None
    return _in_the_tables_order(table, photos), vectors, strengths


def _in_the_tables_order(table: Table, photos: list[Path]) -> list[Path]:
    """By the column of files, whatever its heading. Without one, rows follow the photographs."""
    if "file" in table.columns:
        return _listed([table.cell(line, "file") for line in table.rows], photos, table.path)
    columns = zip(table.titles, table.columns, zip(*table.rows.values()))
    others = [(title, cells) for title, name, cells in columns if name not in _OF_LAMPS]
    naming = [one for one in others if all(_matches(cell, photos) for cell in one[1])]
    # Whole names outrank bare ones, which may be the lamps' numbers.
    naming = [one for one in others if any(map(named_as_image, one[1]))] or naming
    orders = {title: _listed(cells, photos, table.path) for title, cells in naming}
    if len({tuple(order) for order in orders.values()}) > 1:
        problem = f"{table.path.name} lists photographs under {' and '.join(orders)}"
        raise ValueError(f"{problem}: head the right column 'file'")
    return next(iter(orders.values()), photos)


def _numbers(table: Table, columns: Sequence[str]) -> np.ndarray:
    def number(line: int, column: str) -> float:
        cell = table.cell(line, column)
        with contextlib.suppress(ValueError):
            if math.isfinite(value := float(cell.translate(str.maketrans("−–,", "--.")))):
                return value
        raise table.error(line, f"{column} '{cell}' is not a number")

    return np.array([[number(line, column) for column in columns] for line in table.rows])


@functools.lru_cache(4096)
def _plain(name: str) -> PurePosixPath:
    """A file's own name in any case, without any machine's folders."""
    return PurePosixPath(re.split(r"[/\\]", unicodedata.normalize("NFKC", name).casefold())[-1])


def _matches(name: str, photos: list[Path]) -> list[Path]:
    """The photographs with this name: exactly, or else without a suffix or with another."""
    plain = _plain(name)
    stem = plain.stem if named_as_image(plain) else plain.name
    exact = [photo for photo in photos if _plain(photo.name) == plain]
    return exact or [photo for photo in photos if _plain(photo.name).stem == stem]


def _listed(names: Sequence[str], photos: list[Path], table: Path) -> list[Path]:
    listed: list[Path] = []
    for name in names:
        if not (photo := only(_matches(name, photos), f"'{name}'")):
            raise FileNotFoundError(f"{table.name} lists '{name}', not found in {photos[0].parent}")
        if photo in listed:
            raise ValueError(f"{table.name} lists {photo.name} twice")
        listed.append(photo)
    return listed
