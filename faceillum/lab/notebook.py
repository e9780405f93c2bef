"""What every notebook does with its parameters and its outputs."""

import contextlib
import copy
import io
import logging
import os
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from IPython.display import Image, display

from ..core.parallel import UNDER_COMMAND, use_scheduler
from ..data.datasets import load_faces
from ..data.faces import Faces
from ..data.folders import list_files, list_photos
from ..data.galleries import Gallery, read_gallery
from ..data.images import raise_pillows_limit
from ..data.people import some_of, split_mark
from ..data.tables import write_table
from . import parameters
from .errors import FAILED, briefly
from .holding import holding_later_cells
from .outputs import Outputs, moved_to
from .parameters import FIGURE_FORMATS, as_names, as_path
from .plots import use_style
from .written import outputs_among

SYNTHETIC = "synthetic"
_REASONS_SAID = 10  # the table has them all
_PRINT_DPI, _SCREEN_DPI = 300, 90
# With no date, a figure that is drawn again is the same file.
_UNDATED: dict[str, Any] = {"pdf": {"CreationDate": None}, "svg": {"Date": None}}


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

    @holding_later_cells()
    @briefly()
    def __init__(
        self,
        number: str,
        out: str,
        scheduler: str | None = None,
        figure_format: str = "png",
        **others: Any,
    ) -> None:
        raise_pillows_limit()
        parameters.check(out=out, figure_format=figure_format, **others)
        self.figure_format = figure_format
        self.number, self.out = number, as_path(out).resolve()
        self.outputs = Outputs(self.out, number, self._say_moved)
        self.synthetic = self.stand_in = False
        self.unattended = UNDER_COMMAND in os.environ  # no one is there to use a widget
        self._data: Path | None = None
        self._listener: Callable[[str], object] | None = None
        use_style()
        use_scheduler(scheduler)
        pd.set_option("display.width", 200, "display.max_columns", 30)
        pd.set_option("display.html.use_mathjax", False, "display.max_colwidth", None)
        if others.get("gallery") is not None:
            with contextlib.redirect_stdout(io.StringIO()):  # the cell that uses it will say
                self.gallery(others["gallery"])

    @contextlib.contextmanager
    def loading(self) -> Iterator[None]:
        """A block that reads the user's input. If it fails, later cells are not run."""
        with holding_later_cells(), briefly():
            yield

    def load(self, data: str | None, people: str | Sequence[str] | None = None) -> Faces:
        """The data set, with only `people`, in that order, if any are named."""
        with self.loading(), _printing_the_log():
            parameters.check(data=data)
            self._data = None if data is None else as_path(data)
            faces = load_faces(self._data)
            if names := as_names(people):
                faces = faces.of(*names)
                order = np.argsort([names.index(name) for name in faces.people], kind="stable")
                faces = faces[order]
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

    @briefly()
    def photos(self, path: str | Path) -> dict[str, Path]:
        """The photographs in a file or folder, apart from what runs have written inside it."""
        root = as_path(path).resolve()
        listed = list_photos(root)
        ours = outputs_among(listed.values(), root, self.out)
        photos = {name: file for name, file in listed.items() if file not in ours}
        if not photos:
            raise ValueError(f"there are no photographs in {root}, only the outputs of runs")
        if ours:
            print(f"Passed over {len(ours)} pictures that earlier runs wrote.")
        self.protect(photos.values())
        return photos

    @briefly()
    def gallery(self, path: str | Path) -> Gallery:
        """The known people of a folder or a CSV list."""
        marked = Path(os.path.abspath(as_path(path)))
        root = split_mark(marked)[0]
        real = root.resolve()
        ours = outputs_among(list_files(real).values(), real, self.out)
        with _printing_the_log():
            gallery = read_gallery(marked, frozenset(root / one.relative_to(real) for one in ours))
        print(f"In the gallery: {some_of(gallery.people.values(), 12)}")
        self.protect(gallery.photos.values())
        return gallery

    def protect(self, originals: Iterable[Path]) -> None:
        """Refuse to move or replace these files."""
        self.outputs.originals |= set(map(os.path.realpath, originals))

    def saying_to(self, listener: Callable[[str], object]) -> "Run":
        """The same run for another thread: what it would print goes to `listener`."""
        run = copy.copy(self)
        run._listener, run.outputs = listener, Outputs(self.out, self.number, run._say_moved)
        run.outputs.originals |= self.outputs.originals
        return run

    def say(self, text: str, is_result: bool = True) -> None:
        """Print something, in the terminal too under `faceillum run`.

        The command keeps what is no result out of the notebook, so that a rerun's is the same.
        """
        text = text.encode(errors="backslashreplace").decode()  # a name that is not text
        if is_result or not self.unattended:
            (self._listener or print)(text)
        if self.unattended:
            wipe = "\r\033[K" if os.isatty(1) else ""  # the command's bar is on this line
            print(wipe + text, file=sys.__stdout__, flush=True)

    def fail(self, reason: str) -> None:
        """Let the notebook finish, and then have `faceillum run` exit with this reason."""
        display({"text/plain": f"Failed: {reason}"}, raw=True, metadata={FAILED: reason})

    def _say_moved(self, names: list[str], folder: Path) -> None:
        if not self.unattended:  # the command says it, once for the whole notebook
            self.say(moved_to(names, folder))

    @contextlib.contextmanager
    def file(self, name: str) -> Iterator[Path]:
        """A path to write to. When the block ends, the file becomes `out/name`."""
        with briefly(), self.outputs.file(name) as path:
            yield path

    def figure(self, name: str, from_data: bool = True) -> None:
        """Save the current figure for print, and show it. One of synthetic people is marked.

        A `name` such as "errors.pdf" overrules `figure_format`. Its labels may hold people's or
        files' names, so dollar signs stay text, except in the numbers that Matplotlib writes.
        """
        import matplotlib.pyplot as plt  # which is slow to load, and a batch draws nothing

        stem, _, kind = name.rpartition(".")
        if kind not in FIGURE_FORMATS or not stem:
            stem, kind = name, self.figure_format
        figure, preview = plt.gcf(), io.BytesIO()
        plt.close()
        for label in figure.findobj(plt.Text):
            if "$" in label.get_text() and not label.get_text().startswith(r"$\mathdefault{"):
                label.set(parse_math=False, wrap=False)  # wrapping would parse it all the same
        if from_data and self.synthetic:
            figure.text(1, 0, SYNTHETIC, ha="right", va="top", fontsize=8, color="0.4")
        with plt.rc_context({"savefig.bbox": "tight", "pdf.fonttype": 42, "svg.hashsalt": stem}):
            with self.file(f"figures/{self.number}_{stem}.{kind}") as path:
                figure.savefig(path, dpi=_PRINT_DPI, metadata=_UNDATED.get(kind))
            figure.savefig(preview, format="png", dpi=_SCREEN_DPI)
        display(Image(preview.getvalue(), alt=stem.replace("_", " ")))

    def summary(self, **columns: Any) -> pd.DataFrame:
        """Save the run's settings and headline results as one row, for a sweep to collect."""
        row = pd.DataFrame([columns])
        with self.file(f"tables/{self.number}_summary.csv") as path:
            write_table(row.assign(data=columns.get("data") or self._source()), path)
        return row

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
        if not of_photographs:
            label = source or (self._source() if from_data else "none")
            saved.insert(saved.shape[1], "data", label, allow_duplicates=True)
        with self.file(target) as path:
            write_table(saved, path)
        if of_photographs and "error" in saved.columns and len(saved):
            self._say_failures(saved, target)
        return table

    @property
    def data_name(self) -> str:
        """Of the loaded set, even while the built-in people stand in for it."""
        return split_mark(self._data)[0].resolve().name if self._data else SYNTHETIC

    def _source(self) -> str:
        if self.synthetic:
            return SYNTHETIC
        return self.data_name if self._data else "see the notebook"

    def _say_failures(self, table: pd.DataFrame, target: str) -> None:
        wrong = table["error"].fillna("") != ""
        by_file = wrong.groupby(table["file"])
        failed, partly = by_file.all().sum(), (by_file.any() & ~by_file.all()).sum()
        for file, error in table.loc[wrong, ["file", "error"]].head(_REASONS_SAID).to_numpy():
            reason = re.sub(f"^{re.escape(Path(str(file)).name)}(:| is) ", "", str(error))
            self.say(f"  {file}: {reason}")
        counts = f"{failed} of {by_file.ngroups} photographs failed"
        if target.endswith("not_enrolled.csv"):
            counts = f"{failed} of the gallery's photographs could not be enrolled"
        counts += f", and a face in {partly} more" if partly else ""
        where = "every reason is in" if wrong.any() else "the table is"
        self.say(f"{counts}; {where} {self.out / target}")
        if failed == by_file.ngroups and not target.endswith("not_enrolled.csv"):
            self.fail("every photograph failed")
