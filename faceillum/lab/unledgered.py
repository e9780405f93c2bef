"""The outputs in an `out` folder that version 0.1 wrote, which has no ledger to list them."""

import csv
from pathlib import Path

_FIGURES = {
    "01": "shadows superposition recovered relit sampling projection",
    "02": "kernel rotation harmonic_images environment environment_lighting",
    "03": "failures collection winners hallinan",
    "04": "greedy nine_images transplant larger_ob choices real_photographs",
    "05": "subsets roc errors",
    "06": "modulation fields centres error_map test_images hyperbf directionality portrait",
    "07": "operators similarities five_steps methods portrait your_data",
    "08": "turned edges projections asymmetry crops estimates scatter sweep portrait",
}
_TABLES = {
    "01": "extreme_rays distances",
    "02": "kernel explained",
    "03": "failures winners",
    "04": "comparison real_photographs lights",
    "05": "table1 donors everyone one_photograph hard_galleries strangers pointing identities "
    "not_enrolled",
    "06": "hyperbf by_person comparison directionality lights data_lights",
    "07": "operators alignment comparison by_person well_lit compensated",
    "08": "by_person comparison beyond_range yaw",
}
NOTEBOOKS = tuple(_FIGURES)
_LIST_OF_COPIES = "tables/07_compensated.csv"


def unledgered_outputs(folder: Path, notebook: str) -> list[str]:
    """A notebook's figures and tables, and the copies that its table lists."""
    names = [f"figures/{notebook}_{name}.png" for name in _FIGURES.get(notebook, "").split()]
    for name in _TABLES.get(notebook, "").split():
        names += [f"tables/{notebook}_{name}.csv", f"tables/{notebook}_{name}_synthetic.csv"]
    if notebook == "07" and (folder / _LIST_OF_COPIES).is_file():
        with (folder / _LIST_OF_COPIES).open(encoding="utf-8-sig", errors="replace") as table:
            listed = {row[0].removeprefix("'") for row in csv.reader(table) if row}
        names += [name for name in unledgered_copies(folder) if name.split("/", 1)[1] in listed]
    return [name for name in names if (folder / name).is_file()]


def unledgered_copies(folder: Path) -> list[str]:
    """All that may be notebook 07's copies: its table lists only those of the last run."""
    if not (folder / _LIST_OF_COPIES).is_file():
        return []
    files = folder.glob("compensated/**/[!.]*")
    return [file.relative_to(folder).as_posix() for file in files if file.is_file()]
