"""Which file of a capture's folder is what, and the tables of lamps there. See docs/capture.md."""

import re
import unicodedata
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..core.directions import direction, unit
from .folders import is_photograph, list_files
from .tables import Table, read_table

_ROOM_WORDS = ("ambient", "room", "unlit")
_BALL_WORDS = ("chrome", "mirror")
_TABLES = ("lights.csv", "lights.tsv", "light_directions.txt")
_ANGLES_IN_NAME = re.compile(r"A([+-]\d{3})E([+-]\d\d)")  # as in Yale B


@dataclass(eq=False)
class Layout:
    """The files of one folder."""

    folder: Path
    photos: list[Path]
    mask: Path | None
    ball_mask: Path | None  # of a mirror ball that stands beside the object
    room: Path | None
    table: Path | None


@dataclass(eq=False)
class Lamps:
    """Photographs, their unit lights (K, 3), and each lamp's strength in red, green and blue."""

    photos: list[Path]
    directions: np.ndarray | None
    strengths: np.ndarray | None = None


def _words(path: Path) -> list[str]:
    return re.findall(r"[^\W\d_]+", path.name.lower() if path.is_dir() else path.stem.lower())


def _in_natural_order(path: Path) -> list[str | int]:
    """cat.2 comes before cat.10."""
    parts = re.split(r"([0-9]+)", path.name.lower())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def _only(files: list[Path], what: str) -> Path | None:
    if len(files) > 1:
        raise ValueError(f"{files[0].name} and {files[1].name} are both named as {what}: keep one")
    return files[0] if files else None


def layout_of(folder: Path) -> Layout:
    if not folder.is_dir():
        raise ValueError(f"{folder.name} is a file, and a capture is a folder of photographs")
    files = [file for name, file in list_files(folder).items() if "/" not in name]
    files.sort(key=_in_natural_order)
    pictures = [file for file in files if is_photograph(file)]
    pictures = [file for file in pictures if _words(file) != ["normal", "gt"]]  # DiLiGenT's truth

    def ending_in(*words: str) -> list[Path]:
        return [file for file in pictures if re.split(r"[\W_]+", file.stem.lower())[-1] in words]

    masks, rooms = ending_in("mask"), ending_in(*_ROOM_WORDS)
    ball_masks = [file for file in masks if _words(file) == ["mirror", "mask"]]
    return Layout(
        folder,
        [file for file in pictures if file not in masks + rooms],
        _only([file for file in masks if file not in ball_masks], "the mask"),
        _only(ball_masks, "the mirror ball's mask"),
        _only(rooms, "the room's light"),
        _only([file for file in files if file.name.lower() in _TABLES], "the table of lights"),
    )


def subfolders(folder: Path) -> tuple[list[Path], list[Path]]:
    """The visible folders in a folder: those named after a mirror ball, and the others."""
    folders = sorted(one for one in folder.iterdir() if one.is_dir() and one.name[0] not in "._")
    balls = [one for one in folders if set(_words(one)) & set(_BALL_WORDS)]
    return balls, [one for one in folders if one not in balls]


def lamps_in_names(photos: list[Path]) -> Lamps:
    """The lights that names such as A+035E-20 state, if all do. Files marked .bad are left out."""
    matches = [_ANGLES_IN_NAME.search(photo.name) for photo in photos]
    named = {photo: match for photo, match in zip(photos, matches) if match}
    if len(named) <= len(photos) / 2:
        return Lamps(photos, None)
    named = {photo: match for photo, match in named.items() if photo.suffix != ".bad"}
    degrees = np.array([match.groups() for match in named.values()], float)
    return Lamps(list(named), direction(*degrees.T))


def read_lamps(path: Path, layout: Layout) -> Lamps:
    """The photographs of a folder that a table lists, with their lamps."""
    lamps = (_diligent if path.name.lower() == _TABLES[2] else _csv)(path, layout)
    for what, rows in ("lights", lamps.directions), ("strengths", lamps.strengths):
        if rows is not None and len(rows) != len(lamps.photos):
            raise ValueError(
                f"{path.name} gives {len(rows)} {what} for {len(lamps.photos)} photographs"
            )
    if lamps.strengths is not None and not (lamps.strengths > 0).all():
        raise ValueError(f"{path.name}: every lamp's strength must be above 0")
    return lamps


def _diligent(path: Path, layout: Layout) -> Lamps:
    def triples(file: Path) -> np.ndarray:
        try:
            return np.loadtxt(file, ndmin=2, usecols=(0, 1, 2), encoding="utf-8-sig")
        except ValueError as error:
            raise ValueError(f"{file.name} must hold three numbers a line: {error}") from None

    names, strengths = path.with_name("filenames.txt"), path.with_name("light_intensities.txt")
    photos = layout.photos
    if names.exists():
        lines = names.read_text("utf-8-sig").splitlines()
        photos = [_photo_named(line.strip(), layout, names) for line in lines if line.strip()]
    return Lamps(photos, unit(triples(path)), triples(strengths) if strengths.exists() else None)


def _csv(path: Path, layout: Layout) -> Lamps:
    try:
        table = read_table(path, ("azimuth", "elevation"))
        directions = np.array([direction(*table.angles(line)) for line in table.rows])
    except ValueError as error:
        if "needs a header row" not in str(error):
            raise
        try:
            table = read_table(path, ("x", "y", "z"))
        except ValueError:
            raise ValueError(f"{error}, or x, y and z") from None
        directions = unit(np.transpose([_numbers(table, axis) for axis in "xyz"]))

    photos, strengths = layout.photos, None
    if "file" in table.columns:
        photos = [_photo_named(table.cell(line, "file"), layout, path) for line in table.rows]
    if twice := [photo for photo in photos if photos.count(photo) > 1]:
        raise ValueError(f"{path.name} lists {twice[0].name} twice")
    if "strength" in table.columns:
        strengths = np.transpose([_numbers(table, "strength")] * 3)
    return Lamps(photos, directions, strengths)


def _numbers(table: Table, column: str) -> list[float]:
    numbers = []
    for line in table.rows:
        cell = table.cell(line, column)
        try:
            numbers.append(float(cell.translate(str.maketrans("−–,", "--."))))
        except ValueError:
            raise table.error(line, f"{column} '{cell}' is not a number") from None
    return numbers


def _photo_named(typed: str, layout: Layout, table: Path) -> Path:
    """The photograph with this name, in any case, and with or without its folder and suffix."""

    def plain(name: str) -> str:
        return unicodedata.normalize("NFKC", name).casefold()

    name = plain(re.split(r"[/\\]", typed)[-1])
    found = [photo for photo in layout.photos if plain(photo.name) == name]
    found = found or [photo for photo in layout.photos if plain(photo.stem) == name]
    if photo := _only(found, f"'{typed}'"):
        return photo
    raise FileNotFoundError(f"{table.name} lists '{typed}', and {layout.folder} has no such photo")
