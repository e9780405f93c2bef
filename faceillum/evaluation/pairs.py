"""Lists of the pairs of photographs to compare: positions, or a file such as LFW's pairs.txt."""

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path, PurePath
from typing import Any

import numpy as np

from ..data.folders import named_as_image
from ..data.people import as_name
from ..data.tables import read_lines, split_rows
from .inputs import File, Named

Pairs = File | Iterable[Sequence[Any]]
_FORMS = "'Ann 1 2', 'Ann 1 Bob 3' or 'a.jpg b.jpg 0'"
_SAME = {"1": True, "true": True, "0": False, "false": False}


def checked_pairs(pairs: Iterable[Sequence[Any]]) -> np.ndarray:
    """Rows (P, 3) of two positions, and 1 for the same person or 0."""
    rows = [tuple(np.array(row, object).flat) for row in pairs]
    for row in rows:
        positions = all(isinstance(one, int | np.integer) and one >= 0 for one in row[:2])
        if len(row) != 3 or not positions or row[2] not in (0, 1):
            raise ValueError(f"a pair is two positions in `photos`, and True or False; not {row}")
    if not rows:
        raise ValueError("there are no pairs")
    return np.array(rows, int)


def read_pairs(path: File, photos: list[Named]) -> tuple[np.ndarray, dict[str, str] | None]:
    """A file's pairs; and each photograph's person, if the lines name people as LFW's do.

    Its lines are "Ann 1 2" or "Ann 1 Bob 3", for files such as Ann_0001.jpg, or "a.jpg b.jpg 0".
    """
    file, places = Path(path).expanduser(), _places(photos)
    people = {name: re.sub(r"_\d+$", "", PurePath(name).stem) for name, _ in photos}
    lines = list(split_rows(read_lines(file)).items())
    if lines and _is_heading(lines[0][1], {*people.values(), *map(str, places)}):
        del lines[0]

    def find(name: str, line: int) -> int:
        if len(found := places.get(_key(name), [])) != 1:
            raise ValueError(f"{file.name}, line {line}: {len(found)} photographs are named {name}")
        return found[0]

    rows, names_people = [], True
    for line, cells in lines:
        if len(cells) == 3 and cells[1].isdecimal():
            cells.insert(2, cells[0])
        if len(cells) == 4 and cells[1].isdecimal() and cells[3].isdecimal():
            first, second = (f"{cells[k]}_{int(cells[k + 1]):04}" for k in (0, 2))
            same = cells[0] == cells[2]
        elif len(cells) == 3 and cells[2].lower() in _SAME:
            first, second, same, names_people = cells[0], cells[1], _SAME[cells[2].lower()], False
        else:
            raise ValueError(f"{file.name}, line {line}: a pair is like {_FORMS}")
        rows.append((find(first, line), find(second, line), same))
    return checked_pairs(rows), people if names_people else None


def _key(name: str) -> PurePath:
    return PurePath(as_name(name).replace("\\", "/"))


def _is_heading(cells: list[str], names: set[str]) -> bool:
    """LFW's count of the pairs, or columns' titles. A pair with a mistake in it is neither."""
    is_count = len(cells) <= 2 and all(map(str.isdecimal, cells))
    return is_count or not any(c.isdecimal() or c in names or named_as_image(c) for c in cells)


def _places(photos: list[Named]) -> dict[PurePath, list[int]]:
    """The photographs that a name could mean: their own name, an end of their path, their stem."""
    places = defaultdict(list)
    for index, (name, photo) in enumerate(photos):
        parts = _key(os.path.abspath(photo) if isinstance(photo, Path) else name).parts
        for end in {PurePath(*parts[k:]) for k in range(len(parts))} | {_key(Path(name).stem)}:
            places[end].append(index)
    return places | {_key(name): [index] for index, (name, _) in enumerate(photos)}
