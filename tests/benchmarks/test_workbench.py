"""Notebook 10: the command from its start, beside an earlier release, and a long batch's memory."""

import io
import os
import subprocess
import sys
import tarfile
import time
from pathlib import Path

import pytest
from PIL import Image

from ..lab.outs import table
from .conftest import record

RELEASE = "2f18903"
# Prints the CPU seconds of the command's processes, and their largest resident size in kilobytes.
RUN_AND_MEASURE = (
    "import os, resource; from faceillum.lab.runner import main; main(); "
    "print(sum(os.times()[:4]), resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def album_of(folder, photo, count, size):
    folder.mkdir()
    Image.fromarray(photo).resize(size).save(first := folder / "0.jpg", quality=92)
    for number in range(1, count):
        os.link(first, folder / f"{number}.jpg")
    return folder


def test_twenty_large_photographs_beside_an_earlier_release(tmp_path, photo):
    archive = subprocess.run(["git", "archive", RELEASE], capture_output=True)
    if archive.returncode:
        pytest.skip("needs the repository's history")
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(tmp_path / RELEASE, filter="data")
    folder = album_of(tmp_path / "photos", photo, 20, (3680, 3250))

    def seconds(root, out):
        command = [sys.executable, "-m", "faceillum", "run", "10", "--photos", folder, "--out", out]
        start = time.perf_counter()
        subprocess.run(command, cwd=root, env=os.environ | {"PYTHONPATH": str(root)}, check=True)
        return time.perf_counter() - start

    roots = [tmp_path / RELEASE, Path(__file__).parents[2]] * 3  # in turn; the first pair compiles
    times = [seconds(root, tmp_path / f"out{number}") for number, root in enumerate(roots)]
    then, now = min(times[::2]), min(times[1::2])
    record("20 photographs of 12 megapixels", release=RELEASE, then=then, now=now, share=now / then)


@pytest.mark.parametrize(
    ("count", "size"), [(20, (680, 600)), (20, (3680, 3250)), (200, (340, 300)), (2000, (340, 300))]
)
def test_the_command(tmp_path, photo, count, size):
    folder = album_of(tmp_path / "photos", photo, count, size)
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
