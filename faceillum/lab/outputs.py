"""What each notebook wrote into an `out` folder, so that a rerun neither mixes nor destroys.

A ledger in `out/.written/` lists every file with its origin: the photograph or data behind it.
A new run first moves the last one's files to `out/earlier/`. It deletes one there only on writing
its successor, which has the same name and origin, and only if nobody has edited it.
"""

import contextlib
import hashlib
import itertools
import json
import os
import shutil
import uuid
from collections.abc import Collection, Iterable
from pathlib import Path
from typing import NamedTuple

from .unledgered import NOTEBOOKS, unledgered_copies, unledgered_outputs

LEDGERS, EARLIER = ".written", "earlier"


class Record(NamedTuple):
    origin: str | None  # None where that is not known
    digest: str | None


def digest(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _read_ledger(ledger: Path) -> dict[str, Record]:
    records = {}
    for line in ledger.read_bytes().splitlines() if ledger.exists() else ():
        with contextlib.suppress(ValueError):  # a line that an interruption cut short
            name, origin, content = json.loads(line)
            if not os.path.isabs(name) and ".." not in Path(name).parts:
                records[name] = Record(origin, content)
    return records


def _write_ledger(ledger: Path, records: dict[str, Record], mode: str) -> None:
    ledger.parent.mkdir(parents=True, exist_ok=True)
    with ledger.open(mode) as stream:
        stream.writelines("\n" + json.dumps([name, *record]) for name, record in records.items())


def _unedited(file: Path, record: Record) -> bool:
    return file.is_file() and record.digest == digest(file)


def written_by_runs(folder: Path) -> set[Path]:
    """Every file that a run has put in this folder, unless another has since taken its place."""
    files = set()
    for notebook in NOTEBOOKS:
        if not (folder / LEDGERS / f"{notebook}.jsonl").exists():
            files |= {folder / name for name in unledgered_outputs(folder, notebook)}
    for ledger in folder.glob(f"{LEDGERS}/*.jsonl"):
        for name, record in _read_ledger(ledger).items():
            if record.digest is None or _unedited(folder / name, record):
                files.add(folder / name)
    return files


class Outputs:
    """One run of one notebook into a folder. Names are relative to it, with forward slashes."""

    def __init__(self, folder: Path, notebook: str) -> None:
        self.folder, self.notebook = folder, notebook
        self.ledger = folder / LEDGERS / f"{notebook}.jsonl"
        self.records: dict[str, Record] | None = None  # this run's, once it has begun to write
        self.earlier: Path | None = None  # where this run has put what it displaced
        self._displaced: dict[str, tuple[Path, Record]] = {}

    def last_run(self) -> dict[str, Record]:
        """What this notebook has in the folder now."""
        if self.ledger.exists():
            return _read_ledger(self.ledger)
        names = unledgered_outputs(self.folder, self.notebook)
        names += unledgered_copies(self.folder) if self.notebook == "07" else []
        return dict.fromkeys(names, Record(None, None))

    def check_room(self, names: Iterable[str], inputs: Collection[Path]) -> None:
        """Refuse to write these copies if that would move an input or replace a user's file."""
        ours = self.last_run()
        movable = {os.path.realpath(self.folder / name) for name in ours}
        for file in inputs:
            if os.path.realpath(file) in movable:
                raise ValueError(f"this run would overwrite or move {file}; choose another out")
        for name in names:
            if name not in ours and os.path.lexists(self.folder / name):
                raise ValueError(
                    f"a copy would overwrite {self.folder / name}, which no run wrote; "
                    "choose another out"
                )

    def scratch(self, suffix: str = "") -> Path:
        """A place to write a file that `add` will take, so that it appears whole or not at all."""
        self.ledger.parent.mkdir(parents=True, exist_ok=True)
        return self.ledger.with_name(f"{uuid.uuid4().hex}.part{suffix}")

    def begin(self) -> dict[str, Record]:
        """Move the last run's files away, unless this run has done so already."""
        if self.records is None:
            self._set_aside(self.last_run())
            _write_ledger(self.ledger, {}, "w")
            self.records = {}
        return self.records

    def clear(self, *folders: str) -> None:
        """Move away what this run itself has in these sub-folders, as when a cell is run again."""
        records = self.begin()
        names = [name for name in records if name.split("/")[0] in folders]
        self._set_aside({name: records.pop(name) for name in names})
        _write_ledger(self.ledger, records, "w")

    def add(self, file: Path, name: str, origin: str | None) -> Path:
        """Move a finished file into its place."""
        records, target = self.begin(), self.folder / name
        if os.path.lexists(target):
            self._set_aside({name: records.get(name, Record(None, None))})
        records[name] = Record(origin, digest(file))
        _write_ledger(self.ledger, {name: records[name]}, "a")
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.move(file, target)
        if name in self._displaced:
            old, record = self._displaced.pop(name)
            if origin and record.origin == origin and _unedited(old, record):
                old.unlink()
                self._remove_empty(old.parent)
        return target

    def _set_aside(self, records: dict[str, Record]) -> None:
        present = {
            name: one for name, one in records.items() if os.path.lexists(self.folder / name)
        }
        if not present:
            return
        if self.earlier is None or any(os.path.lexists(self.earlier / name) for name in present):
            numbered = (self.folder / EARLIER / f"{self.notebook}_{n}" for n in itertools.count(1))
            self.earlier = next(folder for folder in numbered if not os.path.lexists(folder))
        place = self.earlier.relative_to(self.folder).as_posix()
        ledger = self.ledger.with_suffix(f".{EARLIER}.jsonl")
        listed = _read_ledger(ledger).items()
        kept = {name: one for name, one in listed if os.path.lexists(self.folder / name)}
        _write_ledger(ledger, kept | {f"{place}/{name}": one for name, one in present.items()}, "w")
        for name, record in present.items():
            (self.earlier / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.move(self.folder / name, self.earlier / name)
            self._displaced[name] = self.earlier / name, record
            self._remove_empty((self.folder / name).parent)

    def _remove_empty(self, folder: Path) -> None:
        with contextlib.suppress(OSError):  # the first folder that is not empty
            while folder != self.folder:
                folder.rmdir()
                folder = folder.parent

    def kept_earlier(self) -> str:
        """A sentence on the files that were displaced and not superseded, if there are any."""
        if self.earlier is None or not self.earlier.exists():
            return ""
        return f"Outputs of other photographs or data were moved to {self.earlier}"


def publish(staging: Path, out: Path, notebook: str) -> str:
    """Move a finished run from the folder where it was staged. Returns `kept_earlier`."""
    ledgers = [file for file in staging.glob(f"{LEDGERS}/*.jsonl") if "." not in file.stem]
    outputs = Outputs(out, ledgers[0].stem if ledgers else notebook)
    records = _read_ledger(staging / LEDGERS / outputs.ledger.name)
    outputs.begin()
    for file in sorted(staging.rglob("*")):
        name = file.relative_to(staging).as_posix()
        if file.is_file() and not name.startswith("."):
            outputs.add(file, name, records[name].origin if name in records else None)
    return outputs.kept_earlier()
