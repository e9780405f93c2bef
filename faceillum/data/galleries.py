"""Whole photographs whose people or poses are known."""

import re
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from .datasets import LISTS
from .folders import list_photos
from .layouts import list_entries, read_list
from .people import name_people, split_mark

_POINTING = re.compile(r"person(?:ne)?(\d\d)(\d)\d\d([+-]\d+)([+-]\d+)\.", re.IGNORECASE)


class Gallery(NamedTuple):
    """Photographs of known people. Both are keyed by the photograph's name in tables."""

    photos: dict[str, Path]
    people: dict[str, str]


def read_gallery(path: str | Path, ignore: frozenset[Path] = frozenset()) -> Gallery:
    """A folder with a sub-folder or a file for each person, or a CSV of file and person."""
    root, mark = split_mark(path)
    if root.is_file() and root.suffix.lower() in LISTS:
        people = {entry.file: entry.person for entry in list_entries(read_list(root))}
        return Gallery({name: root.parent / name for name in people}, people)
    photos = {name: file for name, file in list_photos(root).items() if file not in ignore}
    people = name_people(photos, root, mark, by_file=True) if photos else {}
    if not people:
        raise ValueError(f"there are no photographs in {path}")
    return Gallery({name: photos[name] for name in people}, people)


def pointing04(path: str | Path) -> pd.DataFrame:
    """The photographs of the Pointing'04 database: file, person, series, tilt and yaw."""
    matches = [(file, _POINTING.match(file.name)) for file in list_photos(path).values()]
    rows = [(file, *map(int, match.groups())) for file, match in matches if match]
    if not rows:
        raise ValueError(f"{path} holds no photographs named as in Pointing'04")
    return pd.DataFrame(rows, columns=["file", "person", "series", "tilt", "yaw"])
