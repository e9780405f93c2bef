"""`make figures`: refresh the committed notebooks' outputs, and the figures beside them.

Arguments such as `05 sweeps` choose some of them.
"""

import base64
import contextlib
import io
import os
import sys
import tempfile
from pathlib import Path

import nbformat
import numpy as np
from PIL import Image, ImageChops

from faceillum.lab.execution import run
from faceillum.lab.series import notebooks, select

FIGURES = Path(__file__).resolve().parents[1] / "figures"
SWEEPS = Path(__file__).resolve().parents[1] / "notebooks" / "sweeps.ipynb"
UNSEEN = 4  # of 255: the most that a palette may move any pixel
WIDGET = "application/vnd.jupyter.widget-view+json"


def pack(data: dict) -> None:
    """Photographs take far less room as JPEG. Charts do not, and stay PNG."""
    if png := data.get("image/png"):
        picture, jpeg = Image.open(io.BytesIO(base64.b64decode(png))), io.BytesIO()
        picture.convert("RGB").save(jpeg, "JPEG", quality=88, subsampling=0, optimize=True)
        if len(text := base64.b64encode(jpeg.getvalue()).decode()) < len(png) / 2:
            del data["image/png"]
            data["image/jpeg"] = text
        else:
            compact(picture.convert("RGB")).save(smaller := io.BytesIO(), "PNG", optimize=True)
            data["image/png"] = base64.b64encode(smaller.getvalue()).decode()


def compact(picture: Image.Image) -> Image.Image:
    """In 256 colours if no one could tell, as for most grey pictures; otherwise as it is."""
    paletted = picture.quantize(method=Image.Quantize.MAXCOVERAGE)
    moved = np.max(ImageChops.difference(picture, paletted.convert("RGB")))
    return paletted if moved <= UNSEEN else picture


def copy_outputs(result: Path, notebook: Path) -> None:
    """Widgets are dropped: without a kernel they could only say that their model is missing."""
    committed = nbformat.read(notebook, 4)
    text = result.read_text("utf-8").replace(str(result.parent), "results")
    executed = {cell.id: cell for cell in nbformat.reads(text, 4).cells}
    code = [cell for cell in committed.cells if cell.cell_type == "code"]
    for count, cell in enumerate(code, 1):
        outputs = executed[cell.id].outputs
        cell.outputs = [output for output in outputs if WIDGET not in output.get("data", {})]
        cell.execution_count = count
        for output in cell.outputs:
            pack(output.get("data", {}))
            if "execution_count" in output:
                output.execution_count = count
    nbformat.write(committed, notebook)


def main(names: list[str]) -> None:
    os.environ["TQDM_DISABLE"] = "1"
    names = [str(SWEEPS) if name == SWEEPS.stem else name for name in names]
    chosen = select(names) if names else [*notebooks(), SWEEPS]
    # The sweeps find notebook 5 from the folder in which they run.
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(SWEEPS.parent):
        run(list(map(str, chosen)), {}, Path(scratch))
        for notebook in chosen:
            copy_outputs(Path(scratch, notebook.name), notebook)
            for stale in FIGURES.glob(f"{notebook.stem.split('_')[0]}_*.png"):
                stale.unlink()
        for figure in Path(scratch).glob("figures/*.png"):
            for_screen = Image.open(figure).convert("RGB").reduce(3)  # from 300 dpi
            compact(for_screen).save(FIGURES / figure.name, optimize=True)


if __name__ == "__main__":
    main(sys.argv[1:])
