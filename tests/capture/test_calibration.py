import numpy as np
import pytest

import faceillum as fi
from faceillum.capture import open_capture
from faceillum.core.colour import to_linear
from faceillum.core.directions import angle_between
from faceillum.data.synthetic import portrait

from ..conftest import save
from .captures import BALL, IMAGES, LIGHTS, SEVEN, assert_reads_as, glints, write


def test_a_mirror_ball_with_a_window_in_it():
    lights = fi.direction([0, 40, -70, 10, 100], [0, 20, -10, 60, 0])
    images = glints(lights)
    images[:, 60:70, 30:40] = 1
    assert angle_between(fi.lights_from_sphere(images, 255 * BALL.mask), lights).max() < 0.5


def test_what_is_not_a_mirror_ball_is_refused():
    with pytest.raises(ValueError, match="glint"):
        fi.lights_from_sphere(IMAGES, BALL.mask)
    with pytest.raises(ValueError, match="image 11 shows no"):
        fi.lights_from_sphere([*glints(LIGHTS)[:11], 0.03 * BALL.mask], BALL.mask)
    with pytest.raises(ValueError, match="not round"):
        fi.lights_from_sphere(glints(LIGHTS), BALL.mask & (np.arange(96) < 60))


@pytest.mark.parametrize("backdrop", [0, 0.4, 0.03, "half"])
def test_a_mirror_ball_without_a_mask(tmp_path, backdrop):
    write(tmp_path / "cat", IMAGES)
    behind = np.where(np.arange(96) < 50, 0.03, 0.4) if backdrop == "half" else backdrop
    write(tmp_path / "chrome", glints(LIGHTS) + ~BALL.mask * behind)
    if backdrop in (0, 0.4):
        assert_reads_as(fi.read_capture(tmp_path / "cat"))
    else:
        with pytest.raises(ValueError, match="chrome does not stand out.*add a mask.png"):
            fi.read_capture(tmp_path / "cat")


def test_a_mirror_ball_beside_the_object(tmp_path):
    write(tmp_path, np.concatenate([IMAGES[..., 0], glints(LIGHTS)], axis=2))
    save(tmp_path / "mirror_mask.png", np.hstack([0 * BALL.mask, BALL.mask]))
    assert angle_between(fi.read_capture(tmp_path, encoding="linear").lights, LIGHTS).max() < 0.5


def test_a_whole_face_gives_its_own_lights(tmp_path):
    images = [portrait(3, 10, light, ambient=0) for light in SEVEN]
    assert angle_between(fi.lights_from_face(map(to_linear, images)), SEVEN).mean() < 5
    with pytest.raises(ValueError, match="light moved"):
        fi.lights_from_face([to_linear(images[0])] * 4)
    write(tmp_path, IMAGES)
    with pytest.raises(ValueError, match="no lights.csv"):
        open_capture(tmp_path)
