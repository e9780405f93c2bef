"""Which pictures in an `out` folder runs wrote, so that they are not taken for photographs."""

import contextlib
import csv
import json
import os
import re
from collections.abc import Collection
from pathlib import Path
from typing import Any

from .outputs import EARLIER, STATE

_LEDGERS = ".written"  # version 2 listed its files there, one JSON array a line
_COPY = re.compile(r"(?:corrected|compensated|relit/(?:az[+-]|like_)[^/]*)/(.+)", re.DOTALL)
# A figure, a review sheet, a capture's map, or anything that was set aside.
_PICTURE = re.compile(
    r"figures/\d\d_\w+\.png|sheets/\w+_sheet_\d+\.jpg|captures/[^/]+/surface[^/]*\.png"
    rf"|{EARLIER}/\d[\d-]*_\d[^/]*/.*"
)


def original_of(name: str) -> str | None:
    """The photograph whose copy would have this name in `out`."""
    return match[1] if (match := _COPY.fullmatch(name)) else None


def read_record(file: Path) -> dict[str, Any]:
    """A file of a batch's journal; empty if it is gone, or torn by a power cut."""
    with contextlib.suppress(FileNotFoundError, ValueError):
        return json.loads(file.read_bytes())
    return {}


def photographs_of(out: Path) -> set[str | None]:
    """The names of those that the batches in `out` were given, by any version's account."""
    records = map(read_record, out.glob(f"{STATE}/*/*.json"))
    names = {record["entry"][0] for record in records if "entry" in record}
    for table in [*out.glob("tables/*_faces.csv"), *out.glob("tables/*_compensated.csv")]:
        rows = csv.reader(table.read_text("utf-8", "replace").splitlines())
        names |= {row[0].removeprefix("'") for row in rows if row}
    for ledger in out.glob(f"{_LEDGERS}/*.jsonl"):
        listed = re.findall(r'^\[("(?:[^"\\]|\\.)*")', ledger.read_text(), re.MULTILINE)
        names |= {original_of(json.loads(name)) for name in listed}
    return names - {None}


def outputs_among(files: Collection[Path], root: Path, out: Path) -> set[Path]:
    """Those of the files under `root` that runs wrote, into `out` or any such folder there."""
    parents = {parent for file in files for parent in file.parents if parent.is_relative_to(root)}
    written = set()
    for folder in parents:
        if folder == out or any(os.path.exists(folder / mark) for mark in (STATE, _LEDGERS)):
            known = photographs_of(folder) | {file.relative_to(root).as_posix() for file in files}
            for file in [file for file in files if file.is_relative_to(folder)]:
                name = file.relative_to(folder).as_posix()
                if original_of(name) in known or _PICTURE.fullmatch(name):
                    written.add(file)
    return written
