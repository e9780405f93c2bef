"""Which file of a data set shows whom, under which light: by names, by folders or by a CSV list."""

import os
import re
import unicodedata
from collections import defaultdict
from pathlib import Path
from posixpath import basename
from typing import NamedTuple

import numpy as np

from ..core.directions import direction
from .people import as_name, name_people
from .tables import Table, read_table

_YALE_B = re.compile(r"yaleB(\d+)_P(\d\d)(?:A([+-]\d{3})E([+-]\d\d)|_Ambient)", re.IGNORECASE)
_FIRST_YALE = re.compile(r"(subject\d+)[._]", re.IGNORECASE)

_NOTE, _DAMAGED = "not a photograph", "marked damaged by its makers"
_AMBIENT, _POSED = "ambient frame with no light direction", "not the frontal pose"
USUAL_REASONS = {_NOTE, _DAMAGED, _AMBIENT, _POSED}  # to skip a file of a sound data set

Skipped = defaultdict[str, list[str]]  # files by reason


class Entry(NamedTuple):
    file: str
    person: str
    light: np.ndarray | None = None


def tree_entries(
    files: dict[str, bool], root: Path, mark: int | None, skipped: Skipped
) -> list[Entry]:
    """The entries of a folder or zip, given whether each file is a photograph.

    See `people` for `mark`.
    """
    photos = [file for file, is_photograph in files.items() if is_photograph]
    skipped[_NOTE] = [file for file, is_photograph in files.items() if not is_photograph]
    if not photos:
        raise ValueError(f"there are no photographs in {root}")
    if _mostly(_YALE_B, photos):
        return _yale_entries(photos, skipped)
    people = name_people(photos, root, mark)
    if mark is None and len(set(people.values())) == 1 and _mostly(_FIRST_YALE, photos):
        people = {file: match[1] for file in photos if (match := _FIRST_YALE.match(basename(file)))}
    skipped["not a person's photograph"] = [file for file in photos if file not in people]
    return [Entry(file, person) for file, person in people.items()]


def _mostly(pattern: re.Pattern[str], files: list[str]) -> bool:
    return 2 * sum(bool(pattern.match(basename(file))) for file in files) > len(files)


def _yale_entries(files: list[str], skipped: Skipped) -> list[Entry]:
    entries: dict[tuple[str, int, int], Entry] = {}
    for file in files:
        match = _YALE_B.match(basename(file))
        if not match:
            reason = "not a Yale B photograph"
        elif ".bad" in basename(file).lower():
            reason = _DAMAGED
        elif match[3] is None:
            reason = _AMBIENT
        elif match[2] != "00":
            reason = _POSED
        elif (key := (f"yaleB{match[1]}", int(match[3]), int(match[4]))) in entries:
            reason = "second copy"
        else:
            entries[key] = Entry(file, key[0], direction(*key[1:]))
            continue
        skipped[reason].append(file)
    return [entries[key] for key in sorted(entries)]


def read_list(path: Path) -> Table:
    return read_table(path, ("file", "person"))


def list_entries(table: Table) -> list[Entry]:
    """The rows of a CSV with the columns file and person. Files are relative to the CSV."""
    path = table.path
    lit = any(table.cell(line, "azimuth") or table.cell(line, "elevation") for line in table.rows)
    entries, people = [], dict[str, str]()
    for line in table.rows:
        typed, person = table.cell(line, "file"), as_name(table.cell(line, "person"))
        if not typed or not person:
            raise table.error(line, "the file or the person is missing")
        file = _spelling_on_disk(path.parent, typed.replace("\\", "/"))
        if file is None:
            raise FileNotFoundError(f"{path.name}, line {line}: no such file: {typed}")
        if people.setdefault(file, person) != person:
            raise table.error(line, f"{typed} is listed as {people[file]}, and here as {person}")
        entries.append(Entry(file, person, direction(*table.angles(line)) if lit else None))
    return entries


def _spelling_on_disk(folder: Path, typed: str) -> str | None:
    """Systems differ in how they spell accents and spaces that look alike."""
    for name in [typed, *(unicodedata.normalize(form, typed) for form in ("NFC", "NFD", "NFKC"))]:
        if os.path.isfile(folder / os.path.expanduser(name)):
            return os.path.expanduser(name)
    return None
