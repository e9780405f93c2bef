"""What heads that turn in one room teach the portraits' light."""

import numpy as np
import pytest

import faceillum as fi
from faceillum.core import unit
from faceillum.shading.poses import Pose
from faceillum.training.portrait_light import _turning


class LeaningReader:
    """Reads an overhead light as turned with the head."""

    def estimate(self, face, rotation):
        return rotation @ fi.direction(0, 60), 0.4


def examples(faces, yaws):
    turns = [(faces.images[0], Pose(yaw).rotation) for yaw in yaws]
    return list(_turning(turns, LeaningReader(), np.random.default_rng(0)))


def test_every_pose_gets_the_light_of_those_that_face_the_camera(faces):
    found = examples(faces, [-10, 10, 50])
    overhead = unit(fi.direction([-10, 10], 60).sum(0))
    for (example, _), yaw in [(found[0], -10), (found[-1], 50)]:
        np.testing.assert_allclose(Pose(yaw).rotation @ example.light, overhead, atol=1e-6)
        assert example.directionality == pytest.approx(0.4)


def test_a_sitting_that_never_faces_the_camera_is_refused(faces):
    with pytest.raises(ValueError, match="faces the camera"):
        examples(faces, [40, -50])
