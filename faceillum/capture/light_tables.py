"""The lights of a capture's photographs: from a CSV, an .lp file, DiLiGenT's files, or names."""

import math
import re
import unicodedata
from collections.abc import Sequence
from pathlib import Path, PurePosixPath
from typing import NamedTuple

import numpy as np

from ..core.directions import direction, unit
from ..data.folders import named_as_image
from ..data.tables import Table, read_lines, read_table

DILIGENT = "light_directions.txt"
_ANGLES_IN_NAME = re.compile(r"A([+-]\d{3})E([+-]\d\d)")  # as in Yale B
_OF_LAMPS = ("azimuth", "elevation", "x", "y", "z", "strength")  # columns


class LitPhotos(NamedTuple):
    """Photographs, their unit lights (K, 3), and each lamp's strength in red, green and blue."""

    photos: list[Path]
    directions: np.ndarray | None
    strengths: np.ndarray | None = None


def lights_in_names(photos: list[Path]) -> LitPhotos:
    """The lights that names such as A+035E-20 state, if most do. Files marked .bad are left out."""
    matches = [_ANGLES_IN_NAME.search(photo.name) for photo in photos]
    named = {photo: match for photo, match in zip(photos, matches) if match}
    if len(named) <= len(photos) / 2:
        return LitPhotos(photos, None)
    named = {photo: match for photo, match in named.items() if photo.suffix != ".bad"}
    degrees = np.array([match.groups() for match in named.values()], float)
    return LitPhotos(list(named), direction(*degrees.T))


def read_lights(path: Path, photos: list[Path]) -> LitPhotos:
    """Those of a folder's photographs that a table lists, with their lamps."""
    read = _lp if path.suffix.lower() == ".lp" else _csv
    lit = (_diligent if path.name.lower() == DILIGENT else read)(path, photos)
    for what, rows in ("lights", lit.directions), ("strengths", lit.strengths):
        if rows is not None and len(rows) != len(lit.photos):
            raise ValueError(
                f"{path.name} gives {len(rows)} {what} for {len(lit.photos)} photographs"
            )
    if lit.strengths is not None and not (lit.strengths > 0).all():
        raise ValueError(f"{path.name}: every lamp's strength must be above 0")
    return lit


def _diligent(path: Path, photos: list[Path]) -> LitPhotos:
    def triples(file: Path) -> np.ndarray:
        try:
            return np.loadtxt(read_lines(file), ndmin=2, usecols=(0, 1, 2))
        except ValueError as error:
            raise ValueError(f"{file.name} must hold three numbers a line: {error}") from None

    names, strengths = path.with_name("filenames.txt"), path.with_name("light_intensities.txt")
    if names.exists():
        photos = _listed(
            [line.strip() for line in read_lines(names) if line.strip()], photos, names
        )
    return LitPhotos(
        photos, unit(triples(path)), triples(strengths) if strengths.exists() else None
    )


def _lp(path: Path, photos: list[Path]) -> LitPhotos:
    """RTI's light file: a count, and then a name and x, y and z on each line."""
    table = Table(path, [], ["file", "x", "y", "z"], {})
    lines = {number: line for number, line in enumerate(read_lines(path), 1) if line.strip()}
    count = lines.pop(min(lines)).strip() if lines else ""
    if not count.isdecimal() or not lines:
        raise ValueError(f"{path.name} needs the count of lights, and then lines of name x y z")
    for number, line in lines.items():
        table.rows[number] = line.strip().rsplit(maxsplit=3)
        if len(table.rows[number]) < 4:
            raise table.error(number, "expected a name, and then x, y and z")
    if int(count) != len(lines):
        raise ValueError(f"{path.name} says that it has {count} lights, and lists {len(lines)}")
    names = [name.strip('"') for name in _cells(table, "file")]
    if any(_matches(names, photos)):
        photos = _listed(names, photos, path)
    return LitPhotos(photos, _vectors(table))


def _csv(path: Path, photos: list[Path]) -> LitPhotos:
    table = read_table(path, ("azimuth", "elevation"), ("x", "y", "z"))
    if {"azimuth", "elevation"} <= set(table.columns):
        directions = np.array([direction(*table.angles(line)) for line in table.rows])
    else:
        directions = _vectors(table)
    strengths = None
    if "strength" in table.columns:
        strengths = np.transpose([_numbers(table, "strength")] * 3)
    return LitPhotos(_in_the_tables_order(table, photos), directions, strengths)


def _in_the_tables_order(table: Table, photos: list[Path]) -> list[Path]:
    """By the column of files, whatever its heading. Without one, rows follow the photographs."""
    if "file" in table.columns:
        return _listed(_cells(table, "file"), photos, table.path)
    columns = zip(table.titles, table.columns, zip(*table.rows.values()))
    others = [(title, cells) for title, name, cells in columns if name not in _OF_LAMPS]
    naming = [(title, cells) for title, cells in others if all(_matches(cells, photos))]
    # Whole names outrank bare ones, which may be the lamps' numbers.
    naming = [one for one in others if any(map(named_as_image, one[1]))] or naming
    orders = {title: _listed(cells, photos, table.path) for title, cells in naming}
    if len({tuple(order) for order in orders.values()}) > 1:
        raise ValueError(
            f"{table.path.name} lists photographs under {' and '.join(orders)}: "
            "head the right column 'file'"
        )
    return next(iter(orders.values()), photos)


def _cells(table: Table, column: str) -> list[str]:
    return [table.cell(line, column) for line in table.rows]


def _vectors(table: Table) -> np.ndarray:
    vectors = np.transpose([_numbers(table, axis) for axis in "xyz"])
    for line, vector in zip(table.rows, vectors):
        if not vector.any():
            raise table.error(line, "x, y and z are all 0, which is no direction")
    return unit(vectors)


def _numbers(table: Table, column: str) -> list[float]:
    numbers = []
    for line, cell in zip(table.rows, _cells(table, column)):
        try:
            numbers.append(float(cell.translate(str.maketrans("−–,", "--."))))
        except ValueError:
            numbers.append(math.nan)
        if not math.isfinite(numbers[-1]):
            raise table.error(line, f"{column} '{cell}' is not a number")
    return numbers


def _plain(name: str) -> PurePosixPath:
    """A file's own name in any case, without any machine's folders."""
    return PurePosixPath(re.split(r"[/\\]", unicodedata.normalize("NFKC", name).casefold())[-1])


def _matches(names: Sequence[str], photos: list[Path]) -> list[list[Path]]:
    """The photographs with each name: exactly, or else without a suffix or with another."""
    by_name, by_stem = dict[str, list[Path]](), dict[str, list[Path]]()
    for photo in photos:
        by_name.setdefault(_plain(photo.name).name, []).append(photo)
        by_stem.setdefault(_plain(photo.name).stem, []).append(photo)
    return [
        by_name.get(name.name) or by_stem.get(name.stem if named_as_image(name) else name.name, [])
        for name in map(_plain, names)
    ]


def _listed(names: Sequence[str], photos: list[Path], table: Path) -> list[Path]:
    listed: list[Path] = []
    for name, found in zip(names, _matches(names, photos)):
        if not found:
            raise FileNotFoundError(
                f"{table.name} lists '{name}', and {photos[0].parent} has no such photograph"
            )
        if len(found) > 1:
            raise ValueError(f"{found[0].name} and {found[1].name} are both '{name}': keep one")
        if found[0] in listed:
            raise ValueError(f"{table.name} lists {found[0].name} twice")
        listed += found
    return listed
