"""The numbered notebooks: finding them, reading their parameters, and copying them."""

import json
import os
import shutil
from pathlib import Path
from typing import Any


def notebooks() -> list[Path]:
    """The numbered notebooks in order: inside an installed package, or beside it in a checkout."""
    package, numbered = Path(__file__).parents[1], "notebooks/[0-9][0-9]_*.ipynb"
    return sorted([*package.glob(numbered)] or package.parent.glob(numbered))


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
    """Put the notebooks in a folder, apart from any that are there already."""
    folder.mkdir(parents=True, exist_ok=True)
    for notebook in notebooks():
        target = folder / notebook.name
        if not target.exists():
            shutil.copyfile(notebook, target)
        unchanged = target.read_bytes() == notebook.read_bytes()
        print(target if unchanged else f"{target}: kept your version")
