"""The numbered notebooks: finding them, reading their parameters, and copying them."""

import contextlib
import json
import os
from pathlib import Path
from typing import Any

_NUMBERED = "notebooks/[0-9][0-9]_*.ipynb"
_COPIED = ("notebooks/**/*.*", "docs/*.md")


def _root() -> Path:
    """What holds `notebooks` and `docs`: an installed package, or the checkout around it."""
    package = Path(__file__).parents[1]
    return package if any(package.glob(_NUMBERED)) else package.parent


def notebooks() -> list[Path]:
    """The numbered notebooks in order."""
    return sorted(_root().glob(_NUMBERED))


def defaults(notebook: Path) -> dict[str, Any]:
    """The values in a notebook's parameters cell."""
    values: dict[str, Any] = {}
    for cell in json.loads(notebook.read_bytes())["cells"]:
        if "parameters" in cell["metadata"].get("tags", []):
            exec("".join(cell["source"]), {}, values)
    return values


def select(names: list[str]) -> list[Path]:
    """Notebooks by number or name, or any other, such as a benchmark, by a path with a folder."""
    known: dict[str, Path] = {}
    for file in notebooks():
        known |= dict.fromkeys(
            [file.name[:2], file.name[:2].lstrip("0"), file.stem, file.name], file
        )
    for name in names:
        if name not in known and name.endswith(".ipynb") and os.path.isfile(name):
            known[name] = Path(name).resolve()
        elif name not in known:
            series = ", ".join(file.stem for file in notebooks())
            raise ValueError(f"no notebook {name}; there are {series}")
    return sorted({known[name] for name in names}) or notebooks()


def copy(folder: Path) -> None:
    """Put the notebooks in a folder, and what they link to in sub-folders. Nothing is replaced."""
    root, rooms = _root(), set()
    for source in (file for pattern in _COPIED for file in sorted(root.glob(pattern))):
        place = source.relative_to(root)
        is_clutter = any(part.startswith(".") or part == "results" for part in place.parts)
        if is_clutter or source.suffix not in (".ipynb", ".py", ".md", ".csv"):
            continue
        target = folder / place.as_posix().removeprefix("notebooks/")
        content = _relinked(source.read_bytes(), place)
        target.parent.mkdir(parents=True, exist_ok=True)
        with contextlib.suppress(FileExistsError), target.open("xb") as file:
            file.write(content)
        if target.read_bytes() != content:
            print(f"{target}: kept your version")
        elif target.parent == folder:
            print(target)
        else:
            rooms.add(target.parent)
    print(*(f"{room}{os.sep}" for room in sorted(rooms)), sep="\n")


def _relinked(content: bytes, place: Path) -> bytes:
    """In a copy, `docs` lies inside the notebooks' folder, and not beside it."""
    if place.parts[0] == "docs":
        return content.replace(b"](../notebooks/", b"](../")
    return content.replace(b"](../docs/", b"](docs/").replace(b"](../../docs/", b"](../docs/")
