import itertools

import numpy as np
import pytest

import faceillum as fi
from faceillum.capture import Inspection
from faceillum.core.directions import unit

from .captures import IMAGES, LIGHTS


def inspected(images, lights):
    capture = fi.Capture("ball", list("abcdefghijkl"), list(images), lights, None, [])
    return Inspection(capture, fi.photometric_stereo(images, lights))


def test_the_report_finds_a_wrong_lamp_a_shaded_frame_and_a_failed_flash():
    images, lights = IMAGES.copy(), LIGHTS.copy()
    lights[7] = unit(lights[7] + [0.3, 0, 0])
    images[2, ::2] *= 0.6
    images[9] *= 0.02
    seen = inspected(images, lights)
    remarks = (report := seen.report()).remark
    assert (
        sorted(seen.worst(report, 2).index) == sorted(seen.worst(report, 5).index[:3]) == [2, 7, 9]
    )
    assert remarks[remarks != ""].index.tolist() == [2, 7, 9]
    assert remarks[[7, 9]].tolist() == ["lamp not where stated", "too dark"]


def test_long_names_are_shortened_above_pictures():
    seen = inspected(IMAGES, LIGHTS)
    seen.files = [f"2024-05-01 studio cat {number:03}.tif" for number in range(12)]
    assert seen.titles([3, 11]) == ["3: …003", "11: …011"]


def test_the_spanning_photographs_against_every_choice():
    rays = IMAGES[..., 0].reshape(12, -1)
    rays = rays / np.linalg.norm(rays, axis=1, keepdims=True)
    choices = itertools.combinations(range(12), 3)
    best = min(np.linalg.lstsq(rays[list(three)].T, rays.T)[1].mean() for three in choices)
    chosen, missed = inspected(IMAGES, LIGHTS).spanning(3, np.ones(12, bool))
    assert len(chosen) == 3 and missed == pytest.approx(best, rel=0.02)


def test_no_frame_is_too_dark_while_a_darker_one_is_chosen():
    lights = fi.direction(
        [0, 30, -30, 0, 0, 50, -50, 20, 88, -87, 0, 0], [0] * 3 + [30, -30] + [10] * 5 + [88, 80]
    )
    y, x = np.mgrid[:96, :96]
    relief = fi.Surface.from_height(0.1 * np.sin(x / 3) * np.cos(y / 4), 0.6)
    noise = np.random.default_rng(0).normal(0, 0.002, (12, 96, 96))
    seen = inspected(images := (fi.render(relief, lights) + noise).clip(0), lights)
    remarks, means = seen.report().remark, images.mean((1, 2))
    assert means[remarks == "too dark"].max() < means[remarks != "too dark"].min()
    assert means[seen.spanning(5, remarks == "")[0]].min() > 0.1
    assert len(seen.spanning(20, remarks == "")[0]) == (remarks == "").sum()
