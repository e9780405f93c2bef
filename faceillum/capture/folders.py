"""Which file of a capture's folder is what. See docs/capture.md."""

import re
from pathlib import Path
from typing import NamedTuple

from ..data.folders import is_hidden, is_photograph

_BALL_WORDS = ("chrome", "mirror")
_ONLY_A_BALL = {*_BALL_WORDS, "ball", "sphere"}  # a name that needs no mask to show what it is
_TABLES = ("lights.csv", "lights.tsv", "light_directions.txt")


class Layout(NamedTuple):
    """The files of one folder."""

    folder: Path
    photos: list[Path]
    mask: Path | None
    ball_mask: Path | None  # of a mirror ball that stands beside the object
    room: Path | None
    tables: list[Path]


def _words(path: Path) -> list[str]:
    return re.findall(r"[^\W\d_]+", path.name.lower() if path.is_dir() else path.stem.lower())


def _in_natural_order(path: Path) -> list[str | int]:
    """cat.2 comes before cat.10."""
    parts = re.split(r"([0-9]+)", path.name.lower())
    return [int(part) if index % 2 else part for index, part in enumerate(parts)]


def only(files: list[Path], what: str, cure: str = "keep one") -> Path | None:
    if len(files) > 1:
        raise ValueError(f"{files[0].name} and {files[1].name} are both named as {what}: {cure}")
    return files[0] if files else None


def layout_of(folder: Path) -> Layout:
    if not folder.is_dir():
        raise ValueError(f"{folder.name} is a file, and a capture is a folder of photographs")
    files = [file for file in folder.iterdir() if not file.is_dir() and not is_hidden(file.name)]
    files.sort(key=_in_natural_order)
    pictures = [file for file in files if is_photograph(file)]
    pictures = [file for file in pictures if _words(file) != ["normal", "gt"]]  # DiLiGenT's truth

    def ending_in(*words: str) -> list[Path]:
        return [file for file in pictures if re.split(r"[\W_]+", file.stem.lower())[-1] in words]

    masks, rooms = ending_in("mask"), ending_in("ambient", "room", "unlit")
    photos = [file for file in pictures if file not in masks + rooms]
    of_ball = [file for file in masks if _words(file) == ["mirror", "mask"]]
    mask = only([file for file in masks if file not in of_ball], "the mask")
    # Yale B's ambient frames are black, and most are not cropped.
    room = only([one for one in rooms if not one.name.lower().startswith("yaleb")], "the room")
    tables = [file for file in files if file.name.lower() in _TABLES]
    tables = tables or [file for file in files if file.suffix.lower() == ".lp"]
    return Layout(folder, photos, mask, only(of_ball, "the mirror ball's mask"), room, tables)


def _subfolders(folder: Path) -> tuple[list[Path], list[Path]]:
    """The visible folders in a folder: those named after a mirror ball, and the others."""
    folders = sorted(one for one in folder.iterdir() if one.is_dir() and one.name[0] not in "._")
    balls = [one for one in folders if set(_words(one)) & set(_BALL_WORDS)]
    return balls, [one for one in folders if one not in balls]


def object_in(folder: Path, notes: list[str]) -> Layout:
    """The folder's own photographs or, if it has none, those of the first object inside it."""
    layout = layout_of(folder)
    if len(layout.photos) >= 3:
        return layout
    objects = [one for one in map(layout_of, _subfolders(folder)[1]) if len(one.photos) >= 3]
    if not objects:
        raise ValueError(f"{folder} has {len(layout.photos)} photographs, and needs 3 or more")
    if others := [one.folder.name for one in objects[1:]]:
        notes.append(f"Also in {folder.name}, each to be given by its folder: {', '.join(others)}")
    return objects[0]._replace(tables=objects[0].tables or layout.tables)


def ball_near(layout: Layout) -> Path | None:
    """The folder of a mirror ball's photographs, inside an object's folder or else beside it."""
    folders = _subfolders(layout.folder)[0] or _subfolders(layout.folder.parent)[0]
    others = (one for one in folders if one != layout.folder)
    balls = [one for one in others if layout_of(one).mask or set(_words(one)) <= _ONLY_A_BALL]
    return only(balls, "the mirror ball", "give one as lights")
