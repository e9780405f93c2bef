"""The unwrapped face, and the light read from it."""

import numpy as np
import pytest

import faceillum as fi
from faceillum.aligned import DIFFUSE_BELOW
from faceillum.core import FACE_SHAPE, angle_between
from faceillum.data import portrait
from faceillum.portraits.unwrapping import crop_places, unwrap, visibility
from faceillum.shading.heads import crop_placement, head_model, see
from faceillum.shading.poses import Placement, Pose

LAMP = fi.direction(-40, 20)


def placed(*pose):
    placement = Placement(Pose(*pose).rotation, 10, np.array([150.0, 130, 0]))
    return placement, placement.to_pixels(head_model().mean)


def test_the_mean_heads_own_crop_unwraps_to_itself():
    mean = head_model().mean
    places = crop_places(crop_placement(mean).to_pixels(mean)[:, :2])
    np.testing.assert_allclose(places, np.dstack(np.indices(FACE_SHAPE)[::-1]), atol=0.01)
    assert visibility(places, np.eye(3)).min() > 0.99


@pytest.mark.parametrize("roll", [0, 100])
@pytest.mark.parametrize("yaw", [-45, 45])
def test_the_far_side_is_hidden(yaw, roll):
    rotation = Pose(roll=roll).rotation @ Pose(yaw).rotation
    placement, vertices = placed(*Pose.from_rotation(rotation))
    left, right = np.hsplit(visibility(crop_places(vertices[:, :2]), placement.rotation), 2)
    far, near = (left, right) if yaw > 0 else (right, left)
    assert near.mean() > 0.95 and far.mean() < 0.6


def test_the_wall_hardly_shows_in_a_turned_face():
    placement, vertices = placed(50)
    head = see(head_model().mean, placement, (320, 300)).raster.mask
    face = unwrap(np.where(head, 0.3, 1).astype(np.float32), vertices, placement)
    assert np.percentile(np.abs(face - 0.3), 99) < 0.07  # a tenth of the wall's contrast


@pytest.mark.parametrize("yaw", [-30, 0, 30])
def test_turning_the_head_leaves_the_lamp_near_its_place(yaw):
    face = fi.find_portraits(portrait(4, yaw, LAMP, ambient=0.1))[0]
    facing_it = yaw < 0  # its shadows then fall on the hidden side
    assert angle_between(face.light, LAMP) < (18 if facing_it else 10)
    assert face.directionality > (0.5 if facing_it else 0.6)


def test_the_light_turns_and_mirrors_with_the_picture():
    photo = portrait(4, 15, LAMP)
    x, y, z = fi.estimate_light(photo)
    assert angle_between(fi.estimate_light(np.rot90(photo)), [-y, x, z]) < 4
    assert angle_between(fi.estimate_light(photo[:, ::-1]), [-x, y, z]) < 4


def test_even_light_is_diffuse_and_not_behind_the_head():
    face = fi.find_portraits(portrait(2, 20, fi.direction(180, 0), ambient=0.8))[0]
    assert face.directionality < DIFFUSE_BELOW and face.light[2] > 0.5
