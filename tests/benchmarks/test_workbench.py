"""Notebook 10: the command from its start, and a long batch's memory."""

import os
import subprocess
import sys
import time

import pytest
from PIL import Image

from .conftest import record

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
