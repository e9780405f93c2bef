"""A matte ball under twelve lamps, and ways to write it into a folder."""

import numpy as np
import pandas as pd

import faceillum as fi
from faceillum.core.arrays import to_float
from faceillum.core.directions import FRONTAL, angle_between, unit

from ..conftest import save
from ..stereo.scenes import rig, shape

LIGHTS, BALL = rig(12), shape(0)
IMAGES = fi.render(BALL, LIGHTS)[..., None] * [0.7, 0.5, 0.3]
SEVEN = fi.direction([0, 50, -50, 0, 0, 35, -35], [0, 0, 0, 45, -35, 40, 40])


def glints(lights):
    halfways = np.tensordot(unit(lights + FRONTAL), BALL.normals, (1, 2))
    return np.minimum(3 * halfways.clip(0) ** 1500 + 0.03, 1) * BALL.mask


def write(folder, images, name="shot {}.png"):
    for number, image in enumerate(images):
        save(folder / name.format(number), image)


def write_table(path, lights=LIGHTS, **columns):
    azimuth, elevation = fi.angles(lights)
    pd.DataFrame({**columns, "azimuth": azimuth, "elevation": elevation}).to_csv(path, index=False)


def assert_reads_as(capture, images=IMAGES, tolerance=0.006):
    assert angle_between(capture.lights, LIGHTS).max() < 0.5
    strengths = np.linalg.norm(capture.lights, axis=1)[:, None, None, None]
    found = np.array([to_float(image) for image in capture.images]) / strengths
    assert np.quantile(np.abs(found - images), 0.99) < tolerance
