"""How soon notebook 10's picture follows its lamp, in a browser."""

import shutil
import statistics

import numpy as np
import pytest
from PIL import Image

from ..photos.jupyterlab import Bench, browser, lab  # noqa: F401  (two are fixtures)
from .conftest import record

# Moves the lamp, and gives the milliseconds until the frame that shows the new picture.
MOVE_LAMP = """(pad, share) => new Promise((done) => {
    const box = pad.getBoundingClientRect(), start = performance.now();
    const drawn = () => requestAnimationFrame(() => done(performance.now() - start));
    pad.querySelector("img").addEventListener("load", drawn, { once: true });
    const place = { clientX: box.left + share * box.width, clientY: box.top + 90, pointerId: 1 };
    pad.dispatchEvent(new PointerEvent("pointermove", place));
})"""


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
@pytest.mark.parametrize(("rows", "columns"), [(1, 1), (1, 2), (2, 3)])
def test_the_lamp_follows_the_hand(browser, lab, photo, tmp_path, rows, columns):  # noqa: F811
    group = Image.fromarray(np.tile(photo, (rows, columns, 1)))
    scale = (12e6 / group.width / group.height) ** 0.5
    group.resize([round(scale * side) for side in group.size]).save(file := tmp_path / "group.jpg")
    with Bench(browser, lab, f"lamp_{rows * columns}") as tab:
        tab.upload(file)
        tab.shows(f"group.jpg, face {rows * columns}")
        tab.drag_lamp(tab.pad)
        tab.records.get_by_text("relit from the upper right (-60°").wait_for(state="attached")
        tab.page.mouse.down()
        delays = [tab.pad.evaluate(MOVE_LAMP, step / 40) for step in range(5, 25)]
    record(
        "The lamp on 12 megapixels, browser included",
        faces=rows * columns,
        median_ms=statistics.median(delays),
        worst_ms=max(delays),
    )
