"""Reading data sets: Yale B, a folder for each person, a CSV list, or a .mat file. See docs/data.md."""

import logging
import math
import os
import re
import tempfile
import unicodedata
import zipfile
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..core.arrays import require_light, to_float
from ..core.directions import direction
from .faces import Faces
from .images import list_files, read_image
from .synthetic import synthetic_faces
from .tables import read_angles, read_table

_YALE_B = re.compile(r"(yaleB\d+)_P(\d\d)(?:A([+-]\d{3})E([+-]\d\d)|_Ambient)", re.IGNORECASE)
_FIRST_YALE = re.compile(r"(subject\d+)[._]", re.IGNORECASE)
_NOT_PHOTOGRAPHS = {
    ".txt",
    ".csv",
    ".ipynb",
    ".info",
    ".log",
    ".md",
    ".json",
    ".xml",
    ".xmp",
    ".aae",
    ".mov",
    ".mp4",
}

Skipped = defaultdict[str, list[str]]


class _Entry(NamedTuple):
    file: Path
    person: str
    light: np.ndarray | None = None


def load_faces(path: str | Path | None = None) -> Faces:
    """Aligned faces from a folder, zip, CSV or .mat file. None gives the built-in synthetic people."""
    if path is None:
        return synthetic_faces()
    source = Path(path).expanduser()
    if not str(path) or not source.exists():
        raise FileNotFoundError(f"no such data set: '{path}'")
    kind = "" if source.is_dir() else source.suffix.lower()
    skipped: Skipped = defaultdict(list)
    if source.is_dir():
        return _read(_folder_entries(source, skipped), skipped, source)
    if kind == ".mat":
        return _read_mat(source)
    if kind in (".csv", ".tsv", ".txt"):
        return _read(_table_entries(source), skipped, source)
    if kind != ".zip":
        raise ValueError(
            f"{source.name} is not a data set: give a folder, or a .zip, .csv or .mat file"
        )
    with tempfile.TemporaryDirectory() as scratch:
        try:
            with zipfile.ZipFile(source) as archive:
                archive.extractall(folder := Path(scratch, source.stem))
        except (zipfile.BadZipFile, RuntimeError) as error:
            raise ValueError(f"{source.name} cannot be unzipped: {error}") from None
        return _read(_folder_entries(folder, skipped), skipped, source)


def list_photos(path: str | Path) -> dict[str, Path]:
    """`list_files` without the notes, sidecars and videos that lie beside photographs."""
    photos = {
        name: file
        for name, file in list_files(path).items()
        if file.suffix.lower() not in _NOT_PHOTOGRAPHS
    }
    if not photos:
        raise ValueError(f"there are no photographs in {path}")
    return photos


def people_by_folder(files: list[Path]) -> dict[Path, str]:
    """Each file's person: the folder at which the files' paths part. Files above those folders get ""."""
    folders = {file.parent for file in files}
    leaves = folders - {parent for folder in folders for parent in folder.parents}
    root = Path(os.path.commonpath([leaf.parent for leaf in leaves]))
    return {
        file: file.relative_to(root).parts[0] if root in file.parent.parents else ""
        for file in files
    }


def _folder_entries(folder: Path, skipped: Skipped) -> list[_Entry]:
    files = list(list_files(folder.resolve()).values())
    if any(_YALE_B.match(file.name) for file in files):
        return _yale_entries(files, skipped)
    photos = list(list_photos(folder.resolve()).values())
    people = {file: match[1] for file in photos if (match := _FIRST_YALE.match(file.name))}
    people = people or people_by_folder(photos)
    skipped["not a person's photograph"] = [file.name for file in files if not people.get(file)]
    return [_Entry(file, person) for file, person in people.items() if person]


def _yale_entries(files: list[Path], skipped: Skipped) -> list[_Entry]:
    entries: dict[tuple[str, int, int], _Entry] = {}
    for file in files:
        match = _YALE_B.match(file.name)
        if not match or file.suffix.lower() in _NOT_PHOTOGRAPHS:
            reason = "not a Yale B photograph"
        elif ".bad" in file.name.lower():
            reason = "marked damaged by its makers"
        elif match[3] is None:
            reason = "ambient frame with no light direction"
        elif match[2] != "00":
            reason = "not the frontal pose"
        elif (key := ("yaleB" + match[1][5:], int(match[3]), int(match[4]))) in entries:
            reason = "second copy"
        else:
            entries[key] = _Entry(file, key[0], direction(*key[1:]))
            continue
        skipped[reason].append(file.name)
    return [entries[key] for key in sorted(entries)]


def _table_entries(table: Path) -> list[_Entry]:
    rows = read_table(table, ("file", "person"))
    lit = any(row.get("azimuth") or row.get("elevation") for row in rows.values())
    entries = []
    for line, row in rows.items():
        if not row["file"] or not row["person"]:
            raise ValueError(f"{table.name}, line {line}: the file or the person is missing")
        # Accents and spaces can be spelt in several ways that look alike, and systems differ in which they use.
        typed = row["file"].replace("\\", "/")
        spellings = [
            typed,
            *(unicodedata.normalize(form, typed) for form in ("NFC", "NFD", "NFKC")),
        ]
        file = next(
            filter(Path.is_file, (table.parent / Path(name).expanduser() for name in spellings)),
            None,
        )
        if file is None:
            raise FileNotFoundError(f"{table.name}, line {line}: no such file: {row['file']}")
        person = " ".join(unicodedata.normalize("NFC", row["person"]).split())
        entries.append(
            _Entry(file, person, direction(*read_angles(table, line, row)) if lit else None)
        )
    return entries


def _read(entries: list[_Entry], skipped: Skipped, source: Path) -> Faces:
    images, kept = np.empty((0, 0, 0), np.float32), list[_Entry]()
    for entry in entries:
        try:
            image = require_light(read_image(entry.file), entry.file.name)
        except ValueError as error:
            skipped["unreadable"].append(str(error))
            continue
        if not kept:
            images = np.empty((len(entries), *image.shape), np.float32)
        if image.shape != images.shape[1:]:
            raise ValueError(
                f"{entry.file.name} has size {image.shape} and {kept[0].file.name} {images.shape[1:]}: a data "
                "set holds aligned faces of one size. Crop whole photographs with faceillum.align"
            )
        images[len(kept)] = image
        kept.append(entry)
    report = "; ".join(
        f"{len(names)} {reason} ({', '.join(names) if reason == 'unreadable' else 'such as ' + names[0]})"
        for reason, names in skipped.items()
        if names
    )
    if not kept:
        raise ValueError(f"no usable photographs in {source}. Skipped: {report or 'nothing'}")
    if report:
        logging.getLogger("faceillum").warning("Skipped in %s: %s.", source.name, report)
    lights = None if kept[0].light is None else np.array([entry.light for entry in kept])
    return Faces(images[: len(kept)], np.array([entry.person for entry in kept]), lights)


def _read_mat(file: Path) -> Faces:
    from scipy.io import loadmat, matlab

    try:
        content = loadmat(file, variable_names=["fea", "gnd"])
    except (matlab.MatReadError, ValueError, OSError, IndexError, NotImplementedError) as error:
        raise ValueError(
            f"{file.name} is not a readable MATLAB file (save it with -v7): {error}"
        ) from None
    if "fea" not in content or "gnd" not in content:
        raise ValueError(f"{file.name} must hold the variables fea and gnd")
    rows, labels = content["fea"], [np.ravel(label)[0] for label in content["gnd"].ravel()]
    side = math.isqrt(rows.shape[1])
    if rows.shape != (len(labels), side * side):
        raise ValueError(
            f"{file.name}: fea {rows.shape} is not one square image a row for gnd's {len(labels)}"
        )
    if not np.isfinite(rows).all():
        raise ValueError(f"{file.name}: fea holds NaN or infinite values")
    if rows.dtype.kind == "f" and rows.max() > 1:  # grey levels stored as doubles
        rows = rows / (255 if rows.max() < 256 else 65535)
    people = [label.strip() if isinstance(label, str) else f"{label:.12g}" for label in labels]
    return Faces(to_float(rows).reshape(-1, side, side).swapaxes(1, 2).copy(), np.array(people))
