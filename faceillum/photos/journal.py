"""What a batch has finished: a record for each photograph, in a folder under `out/.faceillum/`.

There is one rule. A record holds while its photograph is there with the same content, under the
same settings and code. When a batch opens, every copy that no such record accounts for moves to
`earlier/`, and the tables and sheets go with it. A copy that is accounted for is never looked
into, so it may be edited by hand. A file named after no photograph is the user's, and stays.

This is version 4 of an `out` folder. Version 3's records state no settings, so none of them holds.
"""

import base64
import contextlib
import functools
import hashlib
import json
import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from ..lab.outputs import STATE, Outputs, patiently, remove_scratch_files, scratch_file
from ..lab.written import original_of, photographs_of, read_record

_LOCK_WAIT = 5  # seconds: the kernel of a killed command takes one to notice
_PACKAGE = Path(__file__).parents[1]
_DECISIVE = "aligned api.py coefficients core data head photos portraits shading"  # of the results
# A docstring, or a string, which is kept as the first group, or a comment.
_REMARKS = re.compile(r'''(?s)""".*?"""|("(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*')|#[^\n]*''')


class Kind(NamedTuple):
    """The places in `out` that one batch fills."""

    folders: tuple[str, ...]
    tables: tuple[str, ...]  # the first names the kind


REVIEW = Kind(("corrected", "relit"), ("faces", "relit", "not_enrolled"))
COMPENSATION = Kind(("compensated",), ("compensated",))


class Entry(NamedTuple):
    """A finished photograph."""

    name: str
    stamp: list[int]  # as from `stamp_of`, taken before it was read
    digest: str  # of its content
    rows: list[dict[str, Any]]
    copies: list[str]


def stamp_of(file: Path) -> list[int]:
    """What changes whenever a file does: this spares reading it again."""
    with contextlib.suppress(OSError):
        status = file.stat()
        return [status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]
    return []


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def digest_of(file: Path) -> str:
    """Of a file's content; "" if it cannot be read."""
    with contextlib.suppress(OSError):
        return digest(file.read_bytes()) if file.is_file() else ""
    return ""


@functools.cache
def code_digest(package: Path = _PACKAGE) -> str:
    """Of the networks, coefficients and code that decide a result, without their comments."""
    parts = [package / name for name in _DECISIVE.split()]
    files = sorted(file for part in parts for file in [part, *part.rglob("*")])
    source = "\n".join(file.read_text("utf-8") for file in files if file.suffix == ".py")
    code = [line.rstrip() for line in _REMARKS.sub(r"\1", source).splitlines() if line.strip()]
    stored = [digest_of(file) for file in files if file.parent.name in ("coefficients", "head")]
    return digest(ascii([code, stored]).encode())


class Journal:
    """One batch in `out`. `entries` are its finished photographs, by name.

    `settings` are compared as text, and only their hash is stored.
    """

    def __init__(
        self, outputs: Outputs, kind: Kind, photos: Mapping[str, Path], settings: object
    ) -> None:
        self.outputs, self.kind, self.photos, self.out = outputs, kind, photos, outputs.out
        weights = digest_of(Path(os.environ.get("FACEILLUM_WEIGHTS", "")).expanduser())
        self.settings = digest(ascii([outputs.notebook, settings, code_digest(), weights]).encode())
        self.source = Path(os.path.commonpath([*map(os.path.abspath, photos.values())])).name
        self.folder = self.out / STATE / kind.tables[0]
        self.scratch = self.folder.with_suffix(".unfinished")
        self.entries: dict[str, Entry] = {}

    @contextlib.contextmanager
    def opened(self) -> Iterator[None]:
        self.folder.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.folder.with_suffix(".lock")).acquire(_LOCK_WAIT)
        except Timeout:
            raise ValueError(f"another batch is running in {self.out}") from None
        with lock:
            self.scratch.mkdir(exist_ok=True)
            try:
                self._keep_what_holds()
                yield
            finally:
                shutil.rmtree(self.scratch, ignore_errors=True)

    def _keep_what_holds(self) -> None:
        stale, source = [], ""
        for file in self.folder.glob("*.json"):
            record = read_record(file)
            if record.get("settings") == self.settings and self._is_unchanged(record["entry"]):
                self.entries[record["entry"][0]] = Entry(*record["entry"])
            else:
                stale.append(file)
                source = record.get("source", source)
        held = {copy for entry in self.entries.values() for copy in entry.copies}
        strays = sorted(self._copies_present() - held)
        if stale or strays:
            number = self.outputs.notebook
            names = [f"tables/{number}_{table}.csv" for table in self.kind.tables]
            names += strays + [f"sheets/{file.name}" for file in self.sheets()]
            label = re.sub(r"[^\w-]+", "_", source)[:40] or number
            self.outputs.set_aside(names, f"batch_{label}")
            for folder in sorted({(self.out / name).parent for name in names}, reverse=True):
                self.outputs.remove_empty(folder)
        for file in stale:
            file.unlink()

    def _is_unchanged(self, fields: Sequence[Any]) -> bool:
        entry = Entry(*fields)
        if (file := self.photos.get(entry.name)) is None:
            return False
        return entry.stamp == stamp_of(file) or entry.digest == digest_of(file)

    def _copies_present(self) -> set[str]:
        known, names = photographs_of(self.out).union(self.photos), set[str]()
        for folder in (self.out / name for name in self.kind.folders):
            remove_scratch_files(folder)
            files = (file for file in folder.rglob("*") if not os.path.isdir(file))
            names |= {file.relative_to(self.out).as_posix() for file in files}
        return {name for name in names if original_of(name) in known}

    def sheets(self) -> list[Path]:
        return sorted(self.out.glob(f"sheets/{self.outputs.notebook}_sheet_[0-9]*[0-9].jpg"))

    def is_finished(self, name: str) -> bool:
        entry = self.entries.get(name)
        return entry is not None and all(os.path.lexists(self.out / one) for one in entry.copies)

    def record(self, entry: Entry, cards: Sequence[bytes]) -> None:
        texts = [base64.b64encode(card).decode() for card in cards]
        record = {"settings": self.settings, "source": self.source, "entry": entry, "cards": texts}
        (scratch := scratch_file(self.scratch)).write_text(json.dumps(record))
        patiently(os.replace)(scratch, self._file_of(entry.name))

    def cards(self, name: str) -> list[bytes]:
        return list(map(base64.b64decode, read_record(self._file_of(name))["cards"]))

    def _file_of(self, name: str) -> Path:
        return self.folder / f"{digest(ascii(name).encode())[:32]}.json"
