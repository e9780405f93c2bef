"""The standard's measures, on tones painted where a real face's landmarks are."""

import cv2
import numpy as np
import pytest

import faceillum as fi
from faceillum.core.colour import to_srgb
from faceillum.core.warps import apply
from faceillum.portraits.finding.frames import Frame, roll_between
from faceillum.portraits.finding.landmarks import eye_centres
from faceillum.portraits.quality import light_quality

SIDE = 500


@pytest.fixture(scope="module")
def points(photo):
    """With level eyes 113 pixels apart, at (193, 200) and (306, 200)."""
    found = fi.find_portraits(photo)[0].landmarks
    eyes = eye_centres(found)
    side = SIDE * np.linalg.norm(eyes[1] - eyes[0]) / 113
    return apply(Frame(*eyes.mean(0), side, roll_between(*eyes)).matrix(SIDE), found) - [0, 49.5]


def flat(level):
    return np.full((SIDE, SIDE), to_srgb(np.float32(level / 255)))


@pytest.mark.parametrize(
    ("level", "measures"),
    [(25, (100, 1, 0)), (26, (100, 0, 0)), (246, (100, 0, 0)), (247, (100, 0, 1))],
)
def test_the_limits_of_exposure_are_in_linear_light(points, level, measures):
    assert light_quality(flat(level), points) == pytest.approx(measures)


def test_luminance_is_rec_709(points):
    red, blue = (np.ones((SIDE, SIDE, 1), np.uint8) * np.uint8(one) for one in np.eye(3)[::2] * 255)
    assert light_quality(red, points).underexposed == 0  # 54 of 255
    assert light_quality(blue, points).underexposed == 1  # 18


@pytest.mark.parametrize("roll", [0, 35, 180])
def test_half_of_one_cheek_in_shadow(points, roll):
    image = flat(100)
    image[:, :177] = 0  # the left cheek's square is columns 160 to 193
    turn = cv2.getRotationMatrix2D((250, 250), roll, 1)
    turned = cv2.warpAffine(image, turn, (SIDE, SIDE), flags=cv2.INTER_NEAREST)
    measures = light_quality(turned, apply(turn, points))
    assert measures.uniformity == pytest.approx(100 * 0.5**0.3, abs=1.5)
    assert 0.05 < measures.underexposed < 0.2


def test_only_the_cheeks_squares_and_the_face_count(points):
    image, top = flat(0), round(200 + (points[[13, 14], 1].mean() - 200) / 2)
    image[top - 2 : top + 36, 158:196] = image[top - 2 : top + 36, 304:342] = 1
    image[top - 2 : top + 36, 200:250] = 0.5
    image[:60] = 1
    measures = light_quality(image, points)
    assert measures.uniformity == 100 and measures.overexposed < 0.08


def test_what_is_outside_the_picture_is_not_measured(points):
    image = flat(100)[:, :300]
    image[:, -1] = 0
    measures = light_quality(image, points)
    assert np.isnan(measures.uniformity) and measures.underexposed < 0.01
