"""Who is who in a tree of folders: the one rule for data sets and galleries.

A folder is a person. Only a folder that wraps the rest, and groups of folders such as train and
test, are passed through. What reads two ways is refused, and braces in the path then mark the
level that names the people: `faces/{*}`, `faces/*/{*}`, `faces/{ann}`.
"""

import os
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path, PurePosixPath
from typing import NamedTuple

_GROUP = re.compile(
    r"(train(ing)?|test(ing)?|val(id(ation)?)?|dev|gallery|probes?|query|known|people|faces"
    r"|photos|pictures|images|data(set)?|old|new|session|day|fold|split|set)([-_ ]?(set|\d+))?",
    re.IGNORECASE,
)
_DATE = re.compile(r"(19|20)\d\d([-_. ]?\d\d){0,2}")  # or a person's number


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


def _may_be_group(name: str) -> bool:
    return bool(_GROUP.fullmatch(name) or _DATE.fullmatch(name))


def _is_passed(paths: dict[str, list[Step]], level: int, by_file: bool) -> bool:
    """Whether a level holds only a wrapper or groups, with the people further down."""
    folders = _level(paths, level)
    if not (names := _names(folders)) or by_file and len(folders) < len(paths):
        return False
    if by_file and level == 1 and all(map(_GROUP.fullmatch, names)):
        return True
    hold_only_folders = len(_level(paths, level + 1)) == len(folders)
    return hold_only_folders and (len(names) == 1 or all(map(_may_be_group, names)))


def _find_level(paths: dict[str, list[Step]], root: Path, by_file: bool) -> Reading:
    level = 1
    while _is_passed(paths, level, by_file):
        paths, level = {file: paths[file] for file in _level(paths, level)}, level + 1
    above, here = _level(paths, level - 1), _level(paths, level, by_file)
    if not (folders := _level(paths, level)):
        return here if by_file else above
    names, loose = _names(folders), len(folders) < len(paths)

    # These folders could be one person's albums.
    in_a_person = level > 1 and not any(map(_may_be_group, _names(above)))
    if in_a_person and any(map(_may_be_group, names)) or all(map(_GROUP.fullmatch, names)):
        raise _two_ways(root, above, here)
    if loose and len(names) == 1 and not by_file:
        raise _two_ways(root, above, here)

    # Or the people could be the folders in them or, in a gallery, the files.
    inner = _level(paths, level + 1)
    inner = {file: step for file, step in inner.items() if not _may_be_group(step.name)}
    if _repeat(folders, inner) or inner and len(names) == 1 and not loose:
        raise _two_ways(root, here, _level(paths, level + 1, by_file))
    if by_file and not loose and (len(names) == 1 or all(map(_may_be_group, names))):
        files = {file: path[-1] for file, path in paths.items()}
        if len({re.sub(r"[\W\d_]", "", name) for name in _names(files)}) > 1:  # not IMG_1, IMG_2
            raise _two_ways(root, here, _level(paths, level + 1, by_file))
    return here


def _repeat(folders: Reading, below: Reading) -> bool:
    """Whether the same sub-folders recur, as in {ann,bob}/{inside,outside} and its transpose."""
    parents = defaultdict(set)
    for file, step in below.items():
        parents[step.name].add(folders[file].name)
    recurring = [name for name, found in parents.items() if len(found) > 1]
    return len(parents) > 1 and 2 * len(recurring) >= len(parents)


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
