"""`make figures`: refresh the committed notebooks' outputs, and the figures beside them."""

import os
import shutil
import sys
import tempfile
from pathlib import Path

import nbformat

from faceillum.lab.execution import run
from faceillum.lab.series import notebooks

FIGURES = Path(__file__).parents[1] / "figures"
WIDGET = "application/vnd.jupyter.widget-view+json"


def copy_outputs(result: Path, notebook: Path) -> None:
    """Widgets are dropped: without a kernel they could only say that their model is missing."""
    committed = nbformat.read(notebook, 4)
    executed = {cell.id: cell for cell in nbformat.read(result, 4).cells}
    code = [cell for cell in committed.cells if cell.cell_type == "code"]
    for count, cell in enumerate(code, 1):
        outputs = executed[cell.id].outputs
        cell.outputs = [output for output in outputs if WIDGET not in output.get("data", {})]
        cell.execution_count = count
        for output in cell.outputs:
            if "execution_count" in output:
                output.execution_count = count
    nbformat.write(committed, notebook)


def main(numbers: list[str]) -> None:
    os.environ["TQDM_DISABLE"] = "1"
    with tempfile.TemporaryDirectory() as scratch:
        run(numbers, {}, Path(scratch))
        for notebook in notebooks():
            if (result := Path(scratch, notebook.name)).exists():
                copy_outputs(result, notebook)
                for stale in FIGURES.glob(f"{notebook.name[:2]}_*.png"):
                    stale.unlink()
        for figure in Path(scratch).glob("figures/*.png"):
            shutil.copy(figure, FIGURES)


if __name__ == "__main__":
    main(sys.argv[1:])
