"""The unwrapped face, and the light read from it."""

import numpy as np
import pytest

import faceillum as fi
from faceillum.aligned import DIFFUSE_BELOW
from faceillum.aligned.light_features import SHAPE, light_features
from faceillum.core import FACE_SHAPE, angle_between
from faceillum.data import portrait
from faceillum.portraits import PortraitLight
from faceillum.portraits.unwrapping import crop_places, unwrap, visibility
from faceillum.shading.heads import crop_placement, head_model, see
from faceillum.shading.lighting import LUMA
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
    assert angle_between(face.light, LAMP) < (18 if facing_it else 11)
    assert face.directionality > (0.5 if facing_it else 0.6)


def test_the_light_turns_and_mirrors_with_the_picture():
    photo = portrait(4, 15, LAMP)
    x, y, z = fi.estimate_light(photo)
    assert angle_between(fi.estimate_light(np.rot90(photo)), [-y, x, z]) < 4
    assert angle_between(fi.estimate_light(photo[:, ::-1]), [-x, y, z]) < 4


def test_even_light_is_diffuse_and_not_behind_the_head():
    face = fi.find_portraits(portrait(2, 20, fi.direction(180, 0), ambient=0.8))[0]
    assert face.directionality < DIFFUSE_BELOW and face.light[2] > 0.5


@pytest.mark.parametrize("seed", [1, 5, 8])
def test_light_and_lighting_are_one_estimate(seed):
    face = fi.find_portraits(portrait(seed, 10, LAMP))[0]
    lamps = face.lighting
    assert angle_between(face.light, lamps.colours @ LUMA @ lamps.directions) < 10


def test_unevenness_rises_with_the_lamps_angle():
    lamps = fi.direction([0, 20, 40, 60, 80], 5)
    stops = [fi.find_portraits(portrait(6, light=lamp))[0].unevenness for lamp in lamps]
    assert stops == sorted(stops) and stops[0] < 0.1 and stops[-1] > 0.6


def test_doubt_about_the_light_shows_in_the_quality(photo):
    whole = fi.find_portraits(photo)[0]
    below_the_nose = round(whole.landmarks[2, 1]) + 2
    assert whole.quality == 1
    for spoilt in (photo[:below_the_nose], np.minimum(photo * 1.7, 255)):
        assert fi.find_portraits(spoilt)[0].quality < 0.6


def test_a_saved_portrait_light_is_read(tmp_path):
    """A file laid out as 0.2's refit wrote it, whose one layer always answers the same."""
    count = light_features(np.ones(SHAPE, np.float32)).shape[1]
    layer = np.vstack([np.zeros((5, 4)), [0, 0.6, 0.8, 0.7]])
    np.savez(tmp_path / "own.npz", mean=np.zeros(count), axes=np.ones((count, 3)), layer0=layer)
    face = fi.find_portraits(portrait(1, 20))[0]
    light, share = PortraitLight.load(tmp_path / "own.npz").estimate(
        face.align(), face.placement.rotation
    )
    assert np.allclose(light, face.placement.rotation @ [0, 0.6, 0.8]) and np.isclose(share, 0.7)
    np.savez(tmp_path / "other.npz", mean=np.zeros(3))
    with pytest.raises(ValueError, match="does not hold"):
        PortraitLight.load(tmp_path / "other.npz")
