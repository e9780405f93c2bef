"""Looking into `out` folders, and making what goes into them."""

import os

import nbformat
import pandas as pd

import faceillum as fi
from faceillum.core.warps import resize

from ..conftest import save


def contents(folder, hidden=False):
    names = (file.relative_to(folder).as_posix() for file in folder.rglob("*") if file.is_file())
    shown = (name for name in names if hidden or "/." not in f"/{name}")
    return {name: (folder / name).read_bytes() for name in shown}


def earlier(out):
    """The one folder of files that were set aside."""
    (folder,) = (out / "earlier").iterdir()
    return folder


def lock(monkeypatch, file):
    """As on Windows while a spreadsheet has it open: it cannot be moved, replaced or deleted."""

    def guarded(call):
        def refusing(*paths, **options):
            if str(file) in map(str, paths):
                raise PermissionError(13, "Permission denied")
            return call(*paths, **options)

        return refusing

    for name in ("rename", "replace", "unlink"):
        monkeypatch.setattr(os, name, guarded(getattr(os, name)))


def table(out, name):
    return pd.read_csv(out / "tables" / f"{name}.csv", keep_default_na=False, na_values=[])


def printed(notebook):
    cells = nbformat.read(notebook, 4).cells
    outputs = [output for cell in cells for output in cell.get("outputs", [])]
    assert not [output.text for output in outputs if output.get("name") == "stderr"]
    return "".join(output.get("text", "") for output in outputs)


def write_set(folder, faces, lights=True):
    """A CSV data set, at half size."""
    files = [
        save(folder / f"{index}.png", resize(image, (96, 84))).name
        for index, image in enumerate(faces.images)
    ]
    angles = dict(zip(["azimuth", "elevation"], fi.angles(faces.lights))) if lights else {}
    pd.DataFrame({"file": files, "person": faces.people} | angles).to_csv(
        folder / "list.csv", index=False
    )
    return str(folder / "list.csv")
