"""The one rule of an `out` folder: a run never deletes.

A file takes its place whole, as soon as it is finished. What was there, if it differs, first moves
to a dated folder under `out/earlier/`. Nothing else moves.
"""

import contextlib
import filecmp
import itertools
import os
import shutil
import time
import uuid
from collections.abc import Callable, Collection, Iterator
from pathlib import Path

import tenacity

EARLIER = "earlier"
STATE = ".faceillum"  # holds unfinished files and the batches' journals, and marks an `out`
_SCRATCH = ".part-"

# On Windows a virus scanner or an indexer holds each new file for a moment.
patiently = tenacity.retry(
    retry=tenacity.retry_if_exception_type(PermissionError),
    wait=tenacity.wait_exponential(0.02),
    stop=tenacity.stop_after_attempt(6),
    reraise=True,
)


def scratch_file(folder: Path, suffix: str = "") -> Path:
    return folder / f"{_SCRATCH}{uuid.uuid4().hex}{suffix}"


def remove_scratch_files(folder: Path) -> None:
    """Those that a killed run left, in a folder where nothing else is writing."""
    for file in folder.rglob(_SCRATCH + "[0-9a-f]" * 32):
        file.unlink()


def moved_to(names: Collection[str], folder: Path) -> str:
    """A sentence on what was set aside."""
    by_top: dict[str, list[str]] = {}
    for name in names:
        by_top.setdefault(name.split("/")[0], []).append(name)
    parts = [f"{top}/ ({len(own)} files)" if own[1:] else own[0] for top, own in by_top.items()]
    return f"Moved the earlier {', '.join(parts)} to {folder}"


class Outputs:
    """One run's writing into `out`. Names are relative to it, with forward slashes.

    `moved` is told what has been set aside, and into which folder.
    """

    def __init__(
        self, out: Path, notebook: str, moved: Callable[[list[str], Path], None] = lambda *_: None
    ) -> None:
        self.out, self.notebook, self.moved = out, notebook, moved
        self.originals: set[str] = set()  # real paths, which are never moved
        self.earlier: Path | None = None

    @contextlib.contextmanager
    def file(self, name: str) -> Iterator[Path]:
        """A path to write to. When the block ends, the file takes its place."""
        with _named("write to", self.out):
            (self.out / STATE).mkdir(parents=True, exist_ok=True)
        path = scratch_file(self.out / STATE, Path(name).suffix)
        try:
            yield path
            self.put(path, name)
        finally:
            path.unlink(missing_ok=True)

    def put(self, file: Path, name: str) -> None:
        """Move a finished file into its place."""
        target = self.out / name
        if target.is_dir():
            raise IsADirectoryError(f"cannot write {target}: a folder has that name")
        if target.is_file() and _same_contents(file, target):
            file.unlink()
            return
        beside = scratch_file(target.parent)  # only a rename within one disk is all or nothing
        with _named("write", target):
            with file.open("ab") as stream:
                os.fsync(stream.fileno())
            target.parent.mkdir(parents=True, exist_ok=True)
            _move(file, beside)
        try:
            with self._setting_aside([name]), _named("write", target):
                patiently(os.replace)(beside, target)
        finally:
            beside.unlink(missing_ok=True)

    def refuse_originals(self, names: Collection[str]) -> None:
        for name in names:
            if os.path.realpath(self.out / name) in self.originals:
                raise ValueError(
                    f"this run would overwrite or move {self.out / name}, which it reads; "
                    "choose another out"
                )

    def set_aside(self, names: Collection[str], label: str | None = None) -> None:
        """Move those that exist to `earlier/`: all, or none. A `label` gives them a new folder."""
        with self._setting_aside(names, label):
            pass

    @contextlib.contextmanager
    def _setting_aside(self, names: Collection[str], label: str | None = None) -> Iterator[None]:
        """If the block fails, the files come back."""
        names = [name for name in names if os.path.lexists(self.out / name)]
        if not names:
            yield
            return
        self.refuse_originals(names)
        folder = self._dated_folder(label) if label else self._earlier_with_room(names)
        with contextlib.ExitStack() as undo:
            undo.callback(self.remove_empty, folder)
            for name in names:
                undo.callback(self.remove_empty, (folder / name).parent)
                with _named("replace", self.out / name):
                    _move(self.out / name, folder / name)
                undo.callback(_move, folder / name, self.out / name)
            yield
            undo.pop_all()
        self.moved(names, folder)

    def remove_empty(self, folder: Path) -> None:
        with contextlib.suppress(OSError):  # the first folder that is not empty
            while folder != self.out:
                folder.rmdir()
                folder = folder.parent

    def _earlier_with_room(self, names: list[str]) -> Path:
        if self.earlier is None or any(os.path.lexists(self.earlier / name) for name in names):
            self.earlier = self._dated_folder(f"notebook_{self.notebook}")
        return self.earlier

    def _dated_folder(self, label: str) -> Path:
        name = f"{time.strftime('%Y-%m-%d_%H-%M-%S')}_{label}"
        names = itertools.chain([name], (f"{name}_{number}" for number in itertools.count(2)))
        while True:
            folder = self.out / EARLIER / next(names)
            with _named("write", folder):
                folder.parent.mkdir(exist_ok=True)
                with contextlib.suppress(FileExistsError):
                    folder.mkdir()
                    return folder


def _same_contents(first: Path, second: Path) -> bool:
    try:
        return filecmp.cmp(first, second, shallow=False)
    except PermissionError:
        return False


@patiently
def _move(source: Path, target: Path) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    try:
        shutil.move(source, target)
    except OSError:  # where it cannot rename, it copies and then fails to remove
        if source.is_file():
            target.unlink(missing_ok=True)
        raise


@contextlib.contextmanager
def _named(action: str, path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        is_locked = isinstance(error, PermissionError)
        cure = "Close any program that has it open, or allow writing there" if is_locked else ""
        raise type(error)(
            f"cannot {action} {path}: {error.strerror or error}. "
            f"{cure or 'Put that right'}, and run again; finished work is kept"
        ) from None
