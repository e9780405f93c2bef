"""What a batch has finished, so that the same command continues it and another sets it aside.

A journal is a folder in `out/.faceillum/`: the batch's settings, and a file for each finished
photograph with its rows and cards. A copy that is in its place is never looked into, so it may be
edited by hand.
"""

import base64
import contextlib
import hashlib
import json
import os
import re
import shutil
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock, Timeout

from .outputs import EARLIER, STATE, Outputs, remove_scratch_files, scratch_file

_LEDGERS = ".written"  # version 0.2's lists of its files
_HEADER = "batch.json"
_LOCK_WAIT = 5  # seconds: the kernel of a killed command takes one to notice
# A figure, a capture's map, or anything that was set aside.
_PICTURE = re.compile(
    rf"figures/\d\d_\w+\.png|captures/[^/]+/surface[^/]*\.png|{EARLIER}/\d[\d-]*_\d[^/]*/.*"
)


class Kind(NamedTuple):
    """The places in `out` that one batch fills."""

    notebook: str
    folders: tuple[str, ...]
    tables: tuple[str, ...]  # the first names the kind


REVIEW = Kind("10", ("corrected", "relit", "sheets"), ("faces", "relit", "not_enrolled"))
COMPENSATION = Kind("07", ("compensated",), ("compensated",))


class Entry(NamedTuple):
    """A finished photograph."""

    name: str
    stamp: list[Any]  # as from `stamp_of`, taken before it was read
    digest: str  # of its content; "" if it should be tried again
    rows: list[dict[str, Any]]
    copies: list[str]


def stamp_of(file: Path) -> list[Any]:
    """A file's path, and what changes whenever it does: this spares reading it again."""
    try:
        status = file.stat()
    except OSError:
        return [os.path.abspath(file)]
    return [os.path.abspath(file), status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def digest_of(file: Path) -> str:
    """A hash of a file's content; "" if it cannot be read."""
    with contextlib.suppress(OSError):
        if file.is_file():
            with file.open("rb") as stream:
                return hashlib.file_digest(stream, "sha256").hexdigest()
    return ""


def _read(file: Path) -> dict[str, Any]:
    try:
        return json.loads(file.read_bytes())
    except (FileNotFoundError, ValueError):  # the second after a power cut
        return {}


def _files_in(out: Path, kind: Kind) -> set[str]:
    files = (file for folder in kind.folders for file in (out / folder).rglob("*"))
    return {file.relative_to(out).as_posix() for file in files if not os.path.isdir(file)}


def files_of_batch(out: Path, kind: Kind) -> set[str]:
    """All in a batch's folders, but for the user's files that were there before it."""
    files = _files_in(out, kind)
    if header := _read(out / STATE / kind.tables[0] / _HEADER):
        return files - set(header["found"])
    if (ledger := out / _LEDGERS / f"{kind.notebook}.jsonl").exists():
        names = re.findall(r'^\[("(?:[^"\\]|\\.)*")', ledger.read_text(), re.MULTILINE)
        if files_listed := files & set(map(json.loads, names)):
            return files_listed
    has_table = os.path.exists(out / f"tables/{kind.notebook}_{kind.tables[0]}.csv")
    return files if has_table else set()


def outputs_among(files: Collection[Path], root: Path, out: Path) -> set[Path]:
    """Those of the files under `root` that runs wrote, into `out` or any such folder there."""
    parents = {parent for file in files for parent in file.parents if parent.is_relative_to(root)}
    written = set()
    for folder in parents:
        if folder == out or any(os.path.exists(folder / mark) for mark in (STATE, _LEDGERS)):
            copies = files_of_batch(folder, REVIEW) | files_of_batch(folder, COMPENSATION)
            inside = (file for file in files if file.is_relative_to(folder))
            names = (file.relative_to(folder).as_posix() for file in inside)
            written |= {folder / one for one in names if one in copies or _PICTURE.fullmatch(one)}
    return written


class Journal:
    """One batch in `out`. `entries` are its finished photographs, by name."""

    def __init__(self, outputs: Outputs, kind: Kind) -> None:
        self.outputs, self.kind, self.out = outputs, kind, outputs.out
        self.folder = self.out / STATE / kind.tables[0]
        self.scratch = self.folder.with_suffix(".unfinished")
        self.entries: dict[str, Entry] = {}

    @contextlib.contextmanager
    def opened(
        self, photos: Mapping[str, Path], settings: str, copies: Collection[str]
    ) -> Iterator[None]:
        """Take over what still holds for these photographs, and set the rest aside.

        `copies` are the names that the batch may write.
        """
        found = self._check_room(copies)
        self.folder.parent.mkdir(parents=True, exist_ok=True)
        try:
            lock = FileLock(self.folder.with_suffix(".lock")).acquire(_LOCK_WAIT)
        except Timeout:
            raise ValueError(f"another batch is running in {self.out}") from None
        with lock:
            self.scratch.mkdir(exist_ok=True)
            try:
                self._begin(photos, settings, found)
                yield
            finally:
                shutil.rmtree(self.scratch, ignore_errors=True)

    def _check_room(self, copies: Collection[str]) -> list[str]:
        """Refuse to displace an original. Returns the user's own files in the batch's folders."""
        present, ours = _files_in(self.out, self.kind), files_of_batch(self.out, self.kind)
        self.outputs.refuse_originals([*copies, *ours])
        if clashes := (present - ours).intersection(copies):
            raise ValueError(
                f"a copy would overwrite {self.out / min(clashes)}, which no run wrote; "
                "choose another out"
            )
        return sorted(present - ours)

    def _begin(self, photos: Mapping[str, Path], settings: str, found: list[str]) -> None:
        for folder in self.kind.folders:
            remove_scratch_files(self.out / folder)
        last = _read(self.folder / _HEADER) or {"notebook": self.kind.notebook}
        last["found"] = found
        self._write(self.folder / _HEADER, last)  # an older version's batch has none
        self._take_over(last, photos, settings)
        source = Path(os.path.commonpath([*map(os.path.abspath, photos.values())])).name
        header = {"settings": settings, "notebook": self.outputs.notebook, "source": source}
        self._write(self.folder / _HEADER, last | header)

    def _take_over(self, header: dict[str, Any], photos: Mapping[str, Path], settings: str) -> None:
        if (header.get("settings"), header["notebook"]) != (settings, self.outputs.notebook):
            return self._set_all_aside(header)
        saved = (_read(file).get("entry") for file in self.folder.glob("*.json"))
        entries = [entry for fields in saved if fields and (entry := Entry(*fields)).digest]
        stamps = {name: stamp_of(file) for name, file in photos.items()}
        kept, stale = list[Entry](), list[Entry]()
        for entry in entries:
            holds = entry.name in photos and (
                entry.stamp == stamps[entry.name] or entry.digest == digest_of(photos[entry.name])
            )
            (kept if holds else stale).append(entry)
        same_folder = any(entry.stamp[0] == stamps[entry.name][0] for entry in kept)
        if stale and not same_folder:  # with nothing stale, the folder has only moved
            return self._set_all_aside(header)
        self._set_aside([name for entry in stale for name in entry.copies])
        for entry in stale:
            self._file_of(entry.name).unlink()
        for entry in kept:
            self.entries[entry.name] = entry
            if entry.stamp != stamps[entry.name]:
                self.record(entry._replace(stamp=stamps[entry.name]), self.cards(entry.name))

    def _set_all_aside(self, header: dict[str, Any]) -> None:
        notebook = header["notebook"]
        names = [f"tables/{notebook}_{table}.csv" for table in self.kind.tables]
        names += sorted(files_of_batch(self.out, self.kind))
        if any(os.path.lexists(self.out / name) for name in names):
            names.append(self.folder.relative_to(self.out).as_posix())
            source = re.sub(r"[^\w-]+", "_", header.get("source", ""))[:40]
            self._set_aside(names, f"batch_{source or notebook}")
        shutil.rmtree(self.folder, ignore_errors=True)  # if it is still here, it describes nothing

    def _set_aside(self, names: list[str], label: str | None = None) -> None:
        self.outputs.set_aside(names, label)
        for folder in sorted({(self.out / name).parent for name in names}, reverse=True):
            self.outputs.remove_empty(folder)

    def is_finished(self, name: str) -> bool:
        entry = self.entries.get(name)
        return entry is not None and all(os.path.lexists(self.out / one) for one in entry.copies)

    def record(self, entry: Entry, cards: Sequence[bytes]) -> None:
        texts = [base64.b64encode(card).decode() for card in cards]
        self._write(self._file_of(entry.name), {"entry": entry, "cards": texts})
        self.entries[entry.name] = entry

    def cards(self, name: str) -> list[bytes]:
        return [base64.b64decode(text) for text in _read(self._file_of(name))["cards"]]

    def _file_of(self, name: str) -> Path:
        return self.folder / f"{hashlib.sha256(ascii(name).encode()).hexdigest()[:32]}.json"

    def _write(self, file: Path, content: dict[str, Any]) -> None:
        self.folder.mkdir(exist_ok=True)
        (scratch := scratch_file(self.scratch)).write_text(json.dumps(content))
        scratch.replace(file)
