"""Notebook 10: the command from its start, a long batch's memory, and the lamp in a browser."""

import contextlib
import os
import shutil
import statistics
import subprocess
import sys
import time

import pytest
from PIL import Image

from ..lab.test_browser import Tab, browser, lab  # noqa: F401  (two are fixtures)
from .conftest import record

# Moves the lamp, and gives the milliseconds until the frame that shows the new picture.
MOVE_LAMP = """(share) => new Promise((done) => {
    const pad = document.querySelector(".faceillum-pad");
    const box = pad.getBoundingClientRect(), start = performance.now();
    const drawn = () => requestAnimationFrame(() => done(performance.now() - start));
    pad.querySelector("img").addEventListener("load", drawn, { once: true });
    const place = { clientX: box.left + share * box.width, clientY: box.top + 90, pointerId: 1 };
    pad.dispatchEvent(new PointerEvent("pointerdown", place));
})"""
# Prints the largest resident size among the command's processes, in kilobytes.
RUN_AND_MEASURE = (
    "import resource; from faceillum.lab.runner import main; main(); "
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


@pytest.mark.parametrize(
    ("count", "size"), [(20, (680, 600)), (20, (3680, 3250)), (200, (340, 300)), (2000, (340, 300))]
)
def test_the_command(tmp_path, photo, count, size):
    (folder := tmp_path / "photos").mkdir()
    Image.fromarray(photo).resize(size).save(first := folder / "0.jpg", quality=92)
    for number in range(1, count):
        os.link(first, folder / f"{number}.jpg")
    arguments = ["run", "10", "--photos", folder, "--out", tmp_path / "out"]
    start = time.perf_counter()
    said = subprocess.check_output([sys.executable, "-c", RUN_AND_MEASURE, *arguments], text=True)
    assert f"0 of {count} photographs failed" in said
    record(
        "faceillum run 10 --photos",
        photographs=count,
        megapixels=round(size[0] * size[1] / 1e6, 1),
        seconds=time.perf_counter() - start,
        peak_megabytes=int(said.split()[-1]) // 1000,
    )


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on PATH")
def test_the_lamp_follows_the_hand(browser, lab):  # noqa: F811
    with contextlib.closing(Tab(browser, lab, "10_your_photographs")) as tab:
        tab.command("notebook:run-all-cells")
        tab.pictures().first.wait_for()
        tab.drag_lamp(tab.page.locator(".faceillum-pad"))
        tab.page.wait_for_timeout(2000)
        delays = [tab.page.evaluate(MOVE_LAMP, step / 40) for step in range(5, 25)]
    record("The lamp, browser included", median_ms=statistics.median(delays), worst_ms=max(delays))
