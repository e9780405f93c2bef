"""Reading data sets of aligned faces: a folder, a zip, a CSV list or a .mat file."""

import logging
import os
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import numpy as np

from ..core.arrays import to_gray, white_level
from .faces import Faces
from .folders import Archive, is_photograph, list_files
from .images import Source, open_image
from .layouts import USUAL_REASONS, Entry, Skipped, list_entries, read_list, tree_entries
from .matlab import read_mat
from .people import split_mark
from .synthetic import synthetic_faces
from .tables import WORKBOOKS

MAX_SET_PIXELS = 2_000_000_000  # 8 GB in memory
LISTS = (".csv", ".tsv", ".txt", *WORKBOOKS)  # a workbook is told to become a CSV

Decoded = Iterable[tuple[Entry, np.ndarray]]


def load_faces(path: str | Path | None = None) -> Faces:
    """Load a data set of aligned faces, all of one size.

    Parameters
    ----------
    path : str or Path, optional
        Yale B; a folder, or a zip, with a folder for each person; a CSV with the columns file and
        person, and perhaps azimuth and elevation in degrees; or a .mat file. None gives the ten
        built-in synthetic people. docs/data.md has the layouts.

    Returns
    -------
    Faces
        Grey images in 0..1, their people, and their lights if the set states them.

    References
    ----------
    .. [1] A. Georghiades, P. Belhumeur and D. Kriegman, "From few to many: illumination cone
           models for face recognition under variable lighting and pose", PAMI 23(6), 2001.

    Examples
    --------
    >>> import faceillum as fi
    >>> fi.load_faces()
    640 synthetic images of 10 people, 168 x 192 pixels, 64 lights
    """
    if path is None:
        return synthetic_faces()
    source, mark = split_mark(path)
    if not str(path) or not os.path.exists(source):
        raise FileNotFoundError(f"no such data set: '{path}'")
    kind = source.suffix.lower()
    skipped: Skipped = defaultdict(list)

    def read(entries: list[Entry], locate: Callable[[str], Source]) -> Faces:
        return _collect(_decode(entries, locate, skipped), len(entries), skipped, source)

    if source.is_dir():
        files = {name: is_photograph(file) for name, file in list_files(source).items()}
        return read(tree_entries(files, source, mark, skipped), source.joinpath)
    if kind in LISTS:
        return read(list_entries(read_list(source)), source.parent.joinpath)
    if kind == ".zip":
        with (archive := Archive(source)).zip:
            files = {name: archive.is_photograph(name) for name in archive.members}
            entries = tree_entries(files, source, mark, skipped)
            archive.check_size([entry.file for entry in entries])
            return read(entries, archive.open)
    if kind == ".mat":
        images, people = read_mat(source, MAX_SET_PIXELS)
        entries = [Entry(f"image {number}", person) for number, person in enumerate(people, 1)]
        return _collect(zip(entries, images), len(entries), skipped, source)
    raise ValueError(f"{source.name} is not a data set: give a folder, a .zip, .csv or .mat file")


def _decode(
    entries: list[Entry], locate: Callable[[str], Source], skipped: Skipped
) -> Iterator[tuple[Entry, np.ndarray]]:
    for entry in entries:
        file = locate(entry.file)
        try:
            yield entry, open_image(file).pixels
        except (ValueError, FileNotFoundError) as error:
            skipped["unreadable"].append(str(error))


def _collect(decoded: Decoded, count: int, skipped: Skipped, source: Path) -> Faces:
    images, kept = np.empty((0, 0, 0), np.float32), list[Entry]()
    unscaled = {}  # the brightest value of each image whose type does not state its range
    for entry, pixels in decoded:
        if not pixels.any():
            skipped["all black"].append(entry.file)
            continue
        size = pixels.shape[:2]
        if not kept:
            if count * size[0] * size[1] > MAX_SET_PIXELS:
                raise ValueError(
                    f"{source.name} is over the limit of {MAX_SET_PIXELS // 10**6} million pixels, "
                    f"with {count} images of size {size}. Crop them with faceillum.align"
                )
            images = np.empty((count, *size), np.float32)
        if size != images.shape[1:]:
            raise ValueError(
                f"{entry.file} has size {size} and {kept[0].file} {images.shape[1:]}: a data set "
                "holds aligned faces of one size. Crop whole photographs with faceillum.align"
            )
        if pixels.dtype not in (np.uint8, np.uint16):
            unscaled[len(kept)] = pixels.max(keepdims=True)
        images[len(kept)] = to_gray(pixels, white=1)
        kept.append(entry)
    white = white_level(*unscaled.values())
    for index in unscaled:
        images[index] /= white
    _report(skipped, source, usable=bool(kept))
    lights = None if kept[0].light is None else np.array([entry.light for entry in kept])
    return Faces(images[: len(kept)], np.array([entry.person for entry in kept]), lights)


def _report(skipped: Skipped, source: Path, usable: bool) -> None:
    """One log message, which is a warning only if a sound data set would not have caused it."""
    parts = {}
    for reason, files in skipped.items():
        if files:
            which = ", ".join(files) if reason == "unreadable" else f"such as {files[0]}"
            parts[reason] = f"{len(files)} {reason} ({which})"
    report = "; ".join(parts.values())
    if not usable:
        raise ValueError(f"no usable photographs in {source}. Skipped: {report or 'nothing'}")
    if report:
        level = logging.INFO if set(parts) <= USUAL_REASONS else logging.WARNING
        logging.getLogger("faceillum").log(level, "Skipped in %s: %s.", source.name, report)
