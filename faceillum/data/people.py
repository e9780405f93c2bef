"""Who is who in a tree of folders: the one rule for data sets and galleries.

Folders whose names are nobody's (train, 2023, photos) are passed through, and so is a folder that
only wraps the rest. The first level at which the paths part names the people. Braces in the given
path overrule this: `faces/{*}`, `faces/*/{*}` and `faces/{ann}` mark the level that names them.
"""

import logging
import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import NamedTuple

_YEAR = r"(19[5-9]|20[0-4])\d"
_DATE = re.compile(rf"{_YEAR}([-_. ]?[01]\d([-_. ]?[0-3]\d)?)?")
_NOBODY = re.compile(
    r"(train(ing)?|test(ing)?|val(id(ation)?)?|dev|gallery|probes?|query|known|people|faces"
    r"|photos|pictures|pics|images|data(set)?|old|new|raw|cropped|aligned|originals?"
    r"|session|day|fold|split|set)([-_ ]?(set|data|faces|people|images|\d+))?",
    re.IGNORECASE,
)
# File names that count photographs, as cameras and people do: IMG_0042, 3, b.
_COUNTED = re.compile(r"(img|dsc|pxl|p|image|photo|pic|frame)?[a-z]?[\W\d_]*", re.IGNORECASE)


class Step(NamedTuple):
    """A folder, or the file itself, on the way to a photograph."""

    depth: int  # below the folder that was given, which is -1
    name: str


Reading = dict[str, Step]  # the step that names the person, by file


def as_name(text: str) -> str:
    """Accents and spaces can be spelt in several ways that look alike."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def split_mark(path: str | Path) -> tuple[Path, int | None]:
    """The real file or folder in a path, and the depth below it that braces mark, if any do."""
    root = Path(path).expanduser()
    if os.path.exists(root) or not re.fullmatch(r"\{.+\}", root.name):
        return root, None
    if root.name != "{*}":
        return root.with_name(root.name[1:-1]), -1
    root, depth = root.parent, 0
    while root.name == "*":
        root, depth = root.parent, depth + 1
    return root, depth


def name_people(
    files: Iterable[str], root: Path, mark: int | None = None, by_file: bool = False
) -> dict[str, str]:
    """The person in each file under `root`. Files that are nobody's are left out.

    With `by_file`, as in a gallery, a file outside any person's folder is named after its person.
    A layout that reads two ways raises a ValueError that shows both.
    """
    top = Step(-1, root.resolve().stem if root.is_file() else root.resolve().name)
    paths = {}
    for file in files:
        *folders, _ = PurePosixPath(file).parts
        paths[file] = [top, *map(Step._make, enumerate([*folders, PurePosixPath(file).stem]))]
    if mark is None:
        reading = _find_level(paths, root, by_file)
    else:
        reading = _level(paths, mark + 1, by_file)
    return {file: as_name(step.name) for file, step in reading.items()}


def _level(paths: dict[str, list[Step]], level: int, by_file: bool = False) -> Reading:
    """Each path's step at this level, if that is a folder, or a file too with `by_file`."""
    return {file: path[level] for file, path in paths.items() if level < len(path) - (not by_file)}


def _names(reading: Reading) -> set[str]:
    return {step.name for step in reading.values()}


def _is_nobody(name: str) -> bool:
    return bool(_NOBODY.fullmatch(name) or _DATE.fullmatch(name))


def _without_nobodies(paths: dict[str, list[Step]]) -> dict[str, list[Step]]:
    """Drop each folder whose name is nobody's, unless one beside it is somebody's."""
    has_somebody = set()
    for path in paths.values():
        for level in range(1, len(path) - 1):
            if not _is_nobody(path[level].name):
                has_somebody.add(tuple(path[:level]))
    shortened = {}
    for file, path in paths.items():
        kept = [level for level in range(1, len(path) - 1) if tuple(path[:level]) in has_somebody]
        shortened[file] = [path[0], *(path[level] for level in kept), path[-1]]
    return shortened


def _find_level(given: dict[str, list[Step]], root: Path, by_file: bool) -> Reading:
    paths, level = _without_nobodies(given), 1
    while len(_names(folders := _level(paths, level))) == 1:
        strays = len(folders) < len(paths)
        if strays and (by_file or not _level(paths, level + 1)):
            break
        paths, level = {file: paths[file] for file in folders}, level + 1
    one_person, several = _level(paths, level - 1), _level(paths, level, by_file)
    wrapped = level > 1

    if not folders:
        if not by_file or wrapped and len(_names(several)) == 1:
            return _noting_nobodies(one_person, given, root)
        counted = all(map(_COUNTED.fullmatch, _names(several)))
        if counted and (wrapped or paths != given):
            return _noting_nobodies(one_person, given, root)
        if wrapped:
            raise _two_ways(root, one_person, several)
        return several

    lone_folder = len(_names(folders)) == 1 and (wrapped or not by_file)
    if lone_folder or wrapped and any(map(_is_nobody, _names(folders))):
        raise _two_ways(root, one_person, several)
    if _repeat(folders, below := _level(paths, level + 1)):
        raise _two_ways(root, several, below)
    return several


def _repeat(folders: Reading, below: Reading) -> bool:
    """Whether the same sub-folders recur, as in {ann,bob}/{inside,outside} and its transpose."""
    parents = defaultdict(set)
    for file, step in below.items():
        parents[step.name].add(folders[file].name)
    recurring = [name for name, found in parents.items() if len(found) > 1]
    return len(parents) > 1 and 2 * len(recurring) >= len(parents)


def _noting_nobodies(one_person: Reading, given: dict[str, list[Step]], root: Path) -> Reading:
    """Say so if folders such as 2001 and 2002 were merged, as they could be people after all."""
    passed: Reading = {}
    for file, path in given.items():
        if len(path) > 2 and _is_nobody(path[-2].name):
            passed[file] = path[-2]
    if len(_names(passed)) > 1:
        logging.getLogger("faceillum").warning(
            "Read as %s. For %s.", some_of(_names(one_person), 1), _describe(root, passed)
        )
    return one_person


def _describe(root: Path, reading: Reading) -> str:
    depth = min(step.depth for step in reading.values())
    if depth < 0:
        marked = root.resolve().with_name(f"{{{root.resolve().name}}}")
    else:
        marked = root.joinpath(*["*"] * depth, "{*}")
    return f"{some_of(_names(reading), 4)}: give '{marked}'"


def some_of(people: Iterable[str], most: int) -> str:
    """Such as "3 people (ann, bob, ...)"."""
    names = sorted(set(people))
    count = "1 person" if len(names) == 1 else f"{len(names)} people"
    return f"{count} ({', '.join(names[:most])}{', ...' * (len(names) > most)})"


def _two_ways(root: Path, first: Reading, second: Reading) -> ValueError:
    return ValueError(
        f"{root.name} can be read in two ways. For {_describe(root, first)}. "
        f"For {_describe(root, second)}. The braces mark the level that names the people."
    )
