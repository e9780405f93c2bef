"""Photometric stereo: against a library's L1 solver, at DiLiGenT's size, and at a camera's."""

import resource
import subprocess
import sys
import time

import numpy as np
from scipy.optimize import linprog

import faceillum as fi
from faceillum.core import angle_between, resize, to_gray

from ..stereo.scenes import photographs, rig
from .conftest import best_time, record


def least_absolute(values, lights):
    """L1 regression by HiGHS, in its dual form: the quickest way to put it to a library."""
    return -linprog(-values, A_eq=lights.T, b_eq=np.zeros(3), bounds=(-1, 1)).eqlin.marginals


def enlarged(count, shape):
    """16-bit colour photographs that three materials fill, the most work that a size can be."""
    images, _ = photographs(0, ["satin", "metal", "matte"], lights := rig(count))
    small = (65535 * images[:, 20:-20, 20:-20, None] * [1, 0.8, 0.6]).astype(np.uint16)
    return [resize(image, shape) for image in small], lights


def test_against_per_pixel_l1(real_data, one_core):
    from scipy.io import loadmat

    cat = fi.read_capture(folder := real_data / "DiLiGenT" / "catPNG")
    truth = loadmat(folder / "Normal_gt.mat")["Normal_gt"][cat.mask][::50]
    strengths = np.linalg.norm(cat.lights, axis=1, keepdims=True)
    sample = (np.array([to_gray(image)[cat.mask][::50] for image in cat.images]) / strengths).T

    def peer():
        return [least_absolute(values, cat.lights / strengths) for values in sample]

    def ours():
        return fi.photometric_stereo(cat.images, cat.lights, cat.mask)

    peer_seconds, our_seconds = best_time(peer) * cat.mask.sum() / len(sample), best_time(ours, 3)
    record(
        "Robust photometric stereo on DiLiGenT's cat, one core",
        peer_seconds=peer_seconds,
        our_seconds=our_seconds,
        ratio=peer_seconds / our_seconds,
        peer_degrees=angle_between(peer(), truth).mean(),
        our_degrees=angle_between(ours().normals[cat.mask][::50], truth).mean(),
    )
    assert angle_between(ours().normals[cat.mask][::50], truth).mean() < 6.1


def test_96_photographs():
    images, lights = enlarged(96, (512, 612))
    seconds = best_time(lambda: fi.photometric_stereo(images, lights))
    record("Photometric stereo, all cores", photographs="96 of 612 x 512", seconds=seconds)
    assert seconds < 5


def solve_large():
    images, lights = enlarged(12, (4000, 6000))
    start = time.perf_counter()
    fi.photometric_stereo(images, lights)
    print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024)


def test_twelve_of_24_megapixels():
    """The whole process counts, with the photographs' own 1.7 GB."""
    code = f"from {__name__} import solve_large; solve_large()"
    seconds, peak = map(float, subprocess.check_output([sys.executable, "-c", code]).split())
    row = {"photographs": "12 of 6000 x 4000", "seconds": seconds, "peak_gigabytes": peak / 1e9}
    record("Photometric stereo, all cores", **row)
    assert peak < 4e9
