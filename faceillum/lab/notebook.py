"""What every notebook does with its parameters and its outputs."""

import os
import re
from collections.abc import Sequence
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
from IPython.display import Image, display

from ..core.parallel import use_scheduler
from ..data.datasets import list_photos, load_faces
from ..data.faces import Faces
from ..data.tables import write_table
from .plots import use_style
from .runner import STAGING


def as_path(value: object) -> Path:
    """A path parameter; papermill turns a name such as 2024 into a number."""
    return Path(str(value)).expanduser()


def as_names(value: str | Sequence[str]) -> list[str]:
    """A list parameter, which `papermill -p` passes as text: "a,b" or "['a', 'b']"."""
    items = (
        value if isinstance(value, list | tuple) else re.split("[,;]", str(value).strip("[]() "))
    )
    return [name for item in items if (name := str(item).strip("'\" "))]


class Run:
    """One notebook's data, and the folder that takes its figures and tables."""

    def __init__(self, number: str, out: str, scheduler: str | None = None) -> None:
        self.number, self.out = number, as_path(out).resolve()
        self.folder = Path(
            os.environ.get(STAGING, self.out)
        )  # `faceillum run` moves it to `out` on success
        self.synthetic = self.stand_in = False
        use_style()
        use_scheduler(scheduler)
        pd.set_option(
            "display.width", 200, "display.max_columns", 30, "display.html.use_mathjax", False
        )

    def load(self, data: str | None, people: str | Sequence[str] | None = None) -> Faces:
        faces = load_faces(None if data is None else as_path(data) if str(data) else "")
        faces = faces if people is None else faces.of(*as_names(people))
        self.synthetic = faces.synthetic
        print(faces)
        return faces

    def with_shapes(self, faces: Faces, people: int = 1) -> Faces:
        """Those whose lights determine a shape or, with a notice, the built-in people if they are too few."""
        usable = [] if faces.lights is None else np.unique(faces.people[faces.modelling()]).tolist()
        if len(usable) < people:
            print(
                f"Left out on your data: the experiments that need {people} or more people, each under three known "
                "lights that are not coplanar. The built-in synthetic people stand in for those."
            )
            self.synthetic = self.stand_in = True
            return load_faces()
        if missing := sorted(set(faces.names) - set(usable)):
            print(f"Left out, because their lights are too few or coplanar: {', '.join(missing)}")
        return faces.of(*usable) if missing else faces

    def photos(self, path: str) -> dict[str, Path]:
        """The photographs in a file or folder, apart from this project's own outputs inside it."""
        root, outputs = as_path(path).resolve(), [self.out / "compensated", self.out / "figures"]
        if self.number == "07" and root.is_relative_to(outputs[0]):
            raise ValueError(
                f"the corrected copies would overwrite the photographs in {root}; choose another out"
            )
        ours = [folder for folder in outputs if not root.is_relative_to(folder)]
        listed = list_photos(root).items()
        return {name: file for name, file in listed if not any(map(file.is_relative_to, ours))}

    def figure(self, name: str, from_data: bool = True) -> None:
        """Save and show the current figure, marked if it comes from synthetic people."""
        if from_data and self.synthetic:
            plt.gcf().text(1, 0, "synthetic", ha="right", va="top", fontsize=8, color="0.4")
        (self.folder / "figures").mkdir(parents=True, exist_ok=True)
        plt.savefig(
            file := self.folder / "figures" / f"{self.number}_{name}.png", bbox_inches="tight"
        )
        plt.close()
        display(Image(filename=file, alt=name.replace("_", " ")))

    def table(self, name: str, table: pd.DataFrame, from_data: bool = True) -> pd.DataFrame:
        """Save a table, with its index if that has names, and return it for display."""
        suffix = "_synthetic" if from_data and self.stand_in else ""
        flat = table.reset_index() if all(table.index.names) else table
        write_table(flat, self.folder / "tables" / f"{self.number}_{name}{suffix}.csv")
        return table
