"""The photographs in a folder or a zip, keyed by their relative names."""

import contextlib
import io
import os
import zipfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

MAX_UNZIPPED_FILE = 2**28  # bytes
MAX_UNZIPPED_TOTAL = 2**32
_UTF8_NAME = 0x800  # a zip entry's flag
_CLUTTER = {"__macosx", "thumbs.db", "desktop.ini"}
_NOTES = ".txt .csv .tsv .md .log .info .json .xml .html .pdf .docx .xlsx .ipynb .py .mat .zip"
_SIDECARS_AND_VIDEOS = ".xmp .aae .pp3 .dop .mov .mp4 .m4v .avi .mkv .webm .3gp .mts .wmv .mpg"
_NAMED_NOTES = "readme license licence deadjoe"  # the last is in Yale B's own archive
_NOT_PHOTOGRAPHS = set(f"{_NOTES} {_SIDECARS_AND_VIDEOS} {_NAMED_NOTES}".split())


def may_be_photograph(name: str) -> bool:
    """False for notes, sidecars and videos. Any other name may hide an image."""
    path = PurePosixPath(name.lower())
    return (path.suffix or path.name) not in _NOT_PHOTOGRAPHS


def _is_hidden(part: str) -> bool:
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
        if _is_hidden(entry.name):
            continue
        if not os.path.isdir(entry) or not os.access(entry, os.R_OK | os.X_OK):
            yield entry  # a broken link or a locked folder fails by name when it is read
        elif entry.resolve() not in parents:  # links are followed, loops are not
            yield from _visible(entry, parents)


def list_photos(path: str | Path) -> dict[str, Path]:
    """`list_files` without the notes, sidecars and videos that lie beside photographs."""
    photos = {name: file for name, file in list_files(path).items() if may_be_photograph(name)}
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
            if parts and not name.endswith("/") and not any(map(_is_hidden, parts)):
                self.members["/".join(parts)] = member

    def close(self) -> None:
        self.zip.close()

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
