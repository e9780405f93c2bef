"""A user's rig: the positions at which a lamp can stand, from a CSV."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from ..core.directions import direction, unit
from .tables import read_table


@dataclass(eq=False)
class Rig:
    """Unit `lights` (K, 3), and the user's own `table` with a row for each."""

    lights: np.ndarray
    table: pd.DataFrame

    def rows(self, lights: np.ndarray) -> pd.DataFrame:
        """The user's rows for lights that were chosen among `self.lights`, in the order chosen."""
        nearest = np.argmax(unit(lights) @ self.lights.T, axis=1)
        return self.table.iloc[nearest].reset_index(drop=True)


def read_rig(path: str | Path) -> Rig:
    """A CSV with the columns azimuth and elevation. Other columns are kept, as text."""
    table = read_table(Path(path).expanduser(), ("azimuth", "elevation"))
    azimuth, elevation = np.transpose([table.angles(line) for line in table.rows])
    rows = pd.DataFrame(list(table.rows.values()))
    titles = list(table.titles)
    for name, values in {"azimuth": azimuth, "elevation": elevation}.items():
        rows[table.columns.index(name)] = values
        titles[table.columns.index(name)] = name
    used = [bool(title) or rows[index].any() for index, title in enumerate(titles)]
    return Rig(direction(azimuth, elevation), rows.set_axis(titles, axis=1).loc[:, used])
