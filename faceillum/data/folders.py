"""The photographs in a folder or a zip, keyed by their relative names."""

import contextlib
import io
import os
import zipfile
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath
from typing import IO

from .images import starts_as_image

MAX_UNZIPPED_FILE = 2**28  # bytes
MAX_UNZIPPED_TOTAL = 2**32
_HEADER = 2**20  # bytes that show whether a zipped file is an image
_UTF8_NAME = 0x800  # a zip entry's flag
_CLUTTER = {"__macosx", "thumbs.db", "desktop.ini"}
_IMAGES = ".jpg .jpeg .png .tif .tiff .heic .heif .hif .avif .webp .gif .bmp .tga .pgm .ppm .pnm"
_REFUSED_BY_NAME = ".exr .hdr .jxl .dng .cr2 .cr3 .nef .arw .raf .orf .rw2 .bad"  # .bad is Yale B's
_SUFFIXES = set(f"{_IMAGES} {_REFUSED_BY_NAME}".split())


def named_as_image(name: str | PurePosixPath) -> bool:
    return PurePosixPath(name).suffix.lower() in _SUFFIXES


def is_photograph(file: Path) -> bool:
    """Whether a file is named as an image, or holds one. One that cannot be opened may."""
    return not os.path.isfile(file) or _is_photograph(file.name, lambda: file.open("rb"))


def _is_photograph(name: str, open_file: Callable[[], IO[bytes]]) -> bool:
    if named_as_image(name):
        return True
    try:
        with open_file() as stream:
            return starts_as_image(stream)
    except OSError:
        return True


def is_hidden(part: str) -> bool:
    return part.startswith(".") or part.lower() in _CLUTTER


def list_files(path: str | Path) -> dict[str, Path]:
    """A file, or every visible file under a folder."""
    root = Path(path).expanduser()
    if not str(path) or not os.path.exists(root):
        raise FileNotFoundError(f"no such file or folder: '{path}'")
    if not root.is_dir():
        return {root.name: root}
    return dict(sorted((file.relative_to(root).as_posix(), file) for file in _visible(root, set())))


def _visible(folder: Path, parents: set[Path]) -> Iterator[Path]:
    parents = parents | {folder.resolve()}
    for entry in folder.iterdir():
        if is_hidden(entry.name):
            continue
        if not os.path.isdir(entry) or not os.access(entry, os.R_OK | os.X_OK):
            yield entry  # a broken link or a locked folder fails by name when it is read
        elif entry.resolve() not in parents:  # links are followed, loops are not
            yield from _visible(entry, parents)


def list_photos(path: str | Path) -> dict[str, Path]:
    """`list_files` without the notes, sidecars and videos that lie beside photographs."""
    photos = {name: file for name, file in list_files(path).items() if is_photograph(file)}
    if not photos:
        raise ValueError(f"there are no photographs in {path}")
    return photos


class Archive:
    """A zip's visible files, read one at a time and never unpacked to disk."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._failures():
            self.zip = zipfile.ZipFile(path)
        self.members = {}
        for member in sorted(self.zip.infolist(), key=_member_name):
            name = _member_name(member)
            parts = PurePosixPath(name.lstrip("/")).parts
            if parts and not name.endswith("/") and not any(map(is_hidden, parts)):
                self.members["/".join(parts)] = member

    def is_photograph(self, name: str) -> bool:
        with self._failures():
            return _is_photograph(name, lambda: self._start_of(name))

    def _start_of(self, name: str) -> io.BytesIO:
        with self.zip.open(self.members[name]) as packed:
            return io.BytesIO(packed.read(_HEADER))

    def check_size(self, names: list[str]) -> None:
        """Refuse to read these files if they would unpack to too much."""
        sizes = {name: self.members[name].file_size for name in names}
        largest = max(sizes, key=sizes.__getitem__, default="")
        if sizes.get(largest, 0) > MAX_UNZIPPED_FILE or sum(sizes.values()) > MAX_UNZIPPED_TOTAL:
            raise ValueError(
                f"{self.path.name} is over the limit of {MAX_UNZIPPED_TOTAL >> 30} GB unpacked, "
                f"or {MAX_UNZIPPED_FILE >> 20} MB a file (its largest is {largest}): unzip it first"
            )

    def open(self, name: str) -> io.BytesIO:
        member = self.members[name]
        with self._failures(), self.zip.open(member) as packed:
            stream = io.BytesIO(packed.read(member.file_size + 1))
        stream.name = name
        return stream

    @contextlib.contextmanager
    def _failures(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:  # each compression method has errors of its own
            raise ValueError(f"{self.path.name} cannot be unzipped: {error}") from None


def _member_name(member: zipfile.ZipInfo) -> str:
    """Windows tools may write backslashes, and macOS writes UTF-8 without saying so."""
    name = member.filename
    if not member.flag_bits & _UTF8_NAME:
        with contextlib.suppress(UnicodeError):
            name = name.encode("cp437").decode()
    return name.replace("\\", "/")
