"""What every notebook does with its parameters and its outputs."""

import contextlib
import hashlib
import io
import logging
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from IPython.display import Image, display

from ..core.parallel import use_scheduler
from ..data.datasets import load_faces
from ..data.faces import Faces
from ..data.folders import list_photos
from ..data.galleries import Gallery, read_gallery
from ..data.people import some_of, split_mark
from ..data.tables import write_table
from . import parameters
from .execution import SAID, STAGING
from .outputs import LEDGERS, Outputs, written_by_runs
from .parameters import as_names, as_path
from .plots import use_style

SYNTHETIC = "synthetic"
_REASONS_SAID = 10  # the table has them all


@contextlib.contextmanager
def _printing_the_log() -> Iterator[None]:
    """What a reader skipped belongs in a notebook's output, and not in a red box."""
    logger, handler = logging.getLogger("faceillum"), logging.StreamHandler(sys.stdout)
    level = logger.level
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    try:
        yield
    finally:
        logger.removeHandler(handler)
        logger.setLevel(level)


class Run:
    """One notebook's data, and the folder that takes its figures and tables.

    Its other parameters are given by name, so that a bad one is refused before any work.
    """

    def __init__(self, number: str, out: str, scheduler: str | None = None, **others: Any) -> None:
        parameters.check(**others)
        self.number, self.out = number, as_path(out).resolve()
        # `faceillum run` stages the outputs, and moves them to `out` when the notebook succeeds.
        self.folder = Path(os.environ.get(STAGING, self.out))
        self.outputs = Outputs(self.folder, number)
        self.synthetic = self.stand_in = False
        self._data: Path | None = None
        self._inputs: set[Path] = set()
        use_style()
        use_scheduler(scheduler)
        pd.set_option("display.width", 200, "display.max_columns", 30)
        pd.set_option("display.html.use_mathjax", False, "display.max_colwidth", None)
        if others.get("gallery") is not None:
            with contextlib.redirect_stdout(io.StringIO()):  # the cell that uses it will say
                self.gallery(others["gallery"])

    def load(self, data: str | None, people: str | Sequence[str] | None = None) -> Faces:
        """The data set, with only `people`, in that order, if any are named."""
        self._data = None if data is None else as_path(data)
        with _printing_the_log():
            faces = load_faces(self._data)
        if names := as_names(people):
            faces = faces.of(*names)
            faces = faces[np.argsort([names.index(name) for name in faces.people], kind="stable")]
        self.synthetic, self.stand_in = faces.synthetic, False
        print(faces)
        return faces

    def with_shapes(self, faces: Faces, people: int = 1) -> Faces:
        """Those whose lights determine a shape. If they are too few, the built-in people."""
        usable = [] if faces.lights is None else faces[faces.modelling()].names
        if len(usable) < people:
            print(
                f"Left out on your data: the experiments that need {people} or more people, each "
                "under three known lights that are not coplanar. The built-in synthetic people "
                "stand in for those."
            )
            self.synthetic = self.stand_in = True
            return load_faces()
        if missing := sorted(set(faces.names) - set(usable)):
            print(f"Left out, because their lights are too few or coplanar: {', '.join(missing)}")
        return faces.of(*usable) if missing else faces

    def photos(self, path: str | Path) -> dict[str, Path]:
        """The photographs in a file or folder, apart from what runs have written inside it."""
        root = as_path(path).resolve()
        listed, ours = list_photos(root), self._outputs_within(root)
        photos = {name: file for name, file in listed.items() if file not in ours}
        if not photos:
            raise ValueError(f"there are no photographs in {root}, only the outputs of runs")
        if len(photos) < len(listed):
            print(f"Passed over {len(listed) - len(photos)} pictures that earlier runs wrote.")
        self._inputs |= set(photos.values())
        self.check_room([])
        return photos

    def gallery(self, path: str | Path) -> Gallery:
        """The known people of a folder or a CSV list."""
        marked = Path(os.path.abspath(as_path(path)))
        root = split_mark(marked)[0]
        ours = self._outputs_within(root.resolve())
        ignore = frozenset(root / file.relative_to(root.resolve()) for file in ours)
        with _printing_the_log():
            gallery = read_gallery(marked, ignore)
        print(f"In the gallery: {some_of(gallery.people.values(), 12)}")
        self._inputs |= set(gallery.photos.values())
        self.check_room([])
        return gallery

    def _outputs_within(self, root: Path) -> set[Path]:
        if not root.is_dir():
            return set()
        folders = {ledgers.parent for ledgers in root.rglob(LEDGERS)}
        folders |= {self.out} if self.out.is_relative_to(root) else set()
        return set().union(*map(written_by_runs, folders))

    def check_room(self, names: Sequence[str]) -> None:
        """Refuse to write copies with these names if they would displace a user's photograph."""
        Outputs(self.out, self.number).check_room(names, self._inputs)

    def say(self, text: str) -> None:
        """Print something that `faceillum run` should repeat when it ends."""
        print(text := text.encode(errors="backslashreplace").decode())  # a name that is not text
        if STAGING in os.environ:
            with (self.folder / SAID).open("a", encoding="utf-8") as said:
                print(text, file=said)

    @contextlib.contextmanager
    def file(self, name: str, origin: str | None = None) -> Iterator[Path]:
        """A path to write to. When the block ends, the file becomes `out/name`.

        It replaces the last run's only if both have the same `origin`: by default, the data set.
        """
        path = self.outputs.scratch(Path(name).suffix)
        try:
            yield path
            self.outputs.add(path, name, origin or self._origin())
        finally:
            path.unlink(missing_ok=True)

    def _origin(self) -> str:
        return SYNTHETIC if self.synthetic or not self._data else os.path.abspath(self._data)

    def photos_origin(self) -> str:
        """The `origin` of an output that sums up all of this run's photographs."""
        files = [(file, os.path.exists(file) and file.stat().st_size) for file in self._inputs]
        return hashlib.sha256(ascii(sorted(files)).encode()).hexdigest()

    def figure(self, name: str, from_data: bool = True) -> None:
        """Save and show the current figure, marked if it comes from synthetic people."""
        if from_data and self.synthetic:
            plt.gcf().text(1, 0, SYNTHETIC, ha="right", va="top", fontsize=8, color="0.4")
        with self.file(f"figures/{self.number}_{name}.png", None if from_data else name) as path:
            plt.savefig(path, bbox_inches="tight")
            plt.close()
            display(Image(path.read_bytes(), alt=name.replace("_", " ")))

    def table(
        self, name: str, table: pd.DataFrame, from_data: bool = True, source: str | None = None
    ) -> pd.DataFrame:
        """Save a table, with its index if that has names, and return it for display.

        A last column, `data`, says what it is from: `source`, or else the loaded data set, or
        "none" without `from_data`. A table of photographs says so in its `file` column instead.
        """
        saved = table.reset_index() if all(table.index.names) else table.copy()
        suffix = "_synthetic" if from_data and self.stand_in and not source else ""
        target = f"tables/{self.number}_{name}{suffix}.csv"
        of_photographs = "file" in saved.columns and not source
        if of_photographs:
            origin = self.photos_origin()
        else:
            origin = source or (self._origin() if from_data else "none")
            label = source or (self._data_name() if from_data else "none")
            saved.insert(saved.shape[1], "data", label, allow_duplicates=True)
        with self.file(target, origin) as path:
            write_table(saved, path)
        if of_photographs and "error" in saved.columns and len(saved):
            self._say_failures(saved, target)
        return table

    def _data_name(self) -> str:
        if self.synthetic:
            return SYNTHETIC
        return split_mark(self._data)[0].resolve().name if self._data else "see the notebook"

    def _say_failures(self, table: pd.DataFrame, target: str) -> None:
        wrong = table["error"].fillna("") != ""
        by_file = wrong.groupby(table["file"])
        failed, partly = by_file.all().sum(), (by_file.any() & ~by_file.all()).sum()
        for file, error in table.loc[wrong, ["file", "error"]].head(_REASONS_SAID).to_numpy():
            self.say(f"  {file}: {error}")
        counts = f"{failed} of {by_file.ngroups} photographs failed"
        if target.endswith("not_enrolled.csv"):
            counts = f"{failed} of the gallery's photographs could not be enrolled"
        counts += f", and a face in {partly} more" if partly else ""
        where = "every reason is in" if wrong.any() else "the table is"
        self.say(f"{counts}; {where} {self.out / target}")
        if moved := self.outputs.kept_earlier():
            print(moved)
