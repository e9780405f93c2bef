"""Notebook 10: the command from its start, and a long batch's memory."""

import os
import subprocess
import sys
import time

import pytest
from PIL import Image

from ..lab.outs import table
from .conftest import record

# Prints the CPU seconds of the command's processes, and their largest resident size in kilobytes.
RUN_AND_MEASURE = (
    "import os, resource; from faceillum.lab.runner import main; main(); "
    "print(sum(os.times()[:4]), resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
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
    command = [sys.executable, "-c", RUN_AND_MEASURE, *arguments]
    start = time.perf_counter()
    said = subprocess.check_output(command, text=True)
    seconds = time.perf_counter() - start
    assert f"0 of {count} photographs failed" in said
    assert len(table(tmp_path / "out", "10_faces")) == count
    start = time.perf_counter()
    assert f"Kept {count} of {count}" in subprocess.check_output(command, text=True)
    record(
        "faceillum run 10 --photos",
        photographs=count,
        megapixels=round(size[0] * size[1] / 1e6, 1),
        seconds=seconds,
        cpu_seconds=float(said.split()[-2]),
        peak_megabytes=int(said.split()[-1]) // 1000,
        seconds_again=time.perf_counter() - start,
    )
