"""Relighting beside DPR, whose code and weights are in the folder that DPR_FOLDER names."""

import os

import cv2
import numpy as np
import pytest
from dpr import load_dpr
from skimage.data import astronaut

import faceillum as fi

from .conftest import best_time, peak_megabytes, record

LIGHT = fi.direction(50, 20)


def head_and_shoulders(width, height):
    """A portrait whose head fills the frame's height, as in DPR's own examples."""
    rows = 240
    columns = round(rows * width / height)
    part = astronaut()[10 : 10 + rows, 225 - columns // 2 :][:, :columns]
    return cv2.resize(part, (width, height), interpolation=cv2.INTER_CUBIC)


@pytest.mark.usefixtures("one_core")
def test_beside_dpr():
    if "DPR_FOLDER" not in os.environ:
        pytest.skip("DPR_FOLDER is not set")
    pytest.importorskip("torch").set_num_threads(1)
    photo, network = head_and_shoulders(512, 512), load_dpr(os.environ["DPR_FOLDER"])

    def dpr():
        lab = cv2.cvtColor(photo, cv2.COLOR_RGB2Lab)
        lab[..., 0] = 255 * network(lab[..., 0] / np.float32(255), LIGHT)
        return cv2.cvtColor(lab, cv2.COLOR_Lab2RGB)

    portrait = fi.find_portraits(photo)[0]
    jobs = {
        "relight, 512 x 512, from the photograph": lambda: fi.relight(photo, LIGHT),
        "another light on a fitted portrait": lambda: portrait.relight(LIGHT),
    }
    for result in (dpr(), portrait.relight(LIGHT)):  # both light the image's left
        assert result[250:330, 170:230].mean() > result[250:330, 290:350].mean()
    peer = best_time(dpr, budget=3)
    for job, work in jobs.items():
        ours = best_time(work)
        record("Relighting", job=job, ms=1000 * ours, dpr_ms=1000 * peer, ratio=peer / ours)


@pytest.mark.usefixtures("one_core")
def test_twelve_megapixels():
    photo = head_and_shoulders(3000, 4000)
    jobs = {
        "relight, 12 megapixels": lambda: fi.relight(photo, LIGHT),
        "compensate, 12 megapixels": lambda: fi.compensate(side_lit),
    }
    side_lit = np.rint(255 * fi.relight(photo, LIGHT)).astype(np.uint8)
    assert side_lit.mean() < photo.mean()
    for job, work in jobs.items():
        record("Relighting", job=job, ms=1000 * best_time(work, 2), mb=peak_megabytes(work))
