import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import faceillum as fi
from faceillum.aligned import room_light
from faceillum.aligned.light_features import SHAPE, light_features
from faceillum.aligned.training import studio
from faceillum.core import FRONTAL, angle_between, resize, sphere
from faceillum.shading import head


def test_lamps_are_found(faces):
    some = faces[faces.subsets < 5][::7]
    lights, shares = zip(*map(fi.LightEstimator().estimate, some.images))
    assert angle_between(lights, some.lights).mean() < 8
    assert np.median(shares) > 0.85


def test_it_inverts_the_renderer(faces):
    lights = faces.of(faces.names[0]).lights[faces.of(faces.names[0]).subsets < 5]
    images = np.concatenate([fi.render(head(seed), lights) for seed in range(1, 11)])
    found = np.array([fi.estimate_light(image, aligned=True) for image in images])
    truth = np.tile(lights, (10, 1))
    assert angle_between(found, truth).mean() < 2
    assert abs(np.mean(fi.angles(found)[1] - fi.angles(truth)[1])) < 0.7


def test_a_mirror_image_has_the_mirrored_light(faces):
    face = faces.images[30]
    small = resize(face, SHAPE)
    np.testing.assert_allclose(
        light_features(small)[1], light_features(small[:, ::-1])[0], atol=1e-4
    )
    light, share = fi.LightEstimator().estimate(face)
    mirrored, same = fi.LightEstimator().estimate(face[:, ::-1])
    assert angle_between(light * [-1, 1, 1], mirrored) < 0.1 and same == pytest.approx(share, 1e-3)


def test_exposure_type_and_size_do_not_matter(faces):
    face, estimate = faces.images[30], fi.LightEstimator().estimate
    for other in (
        face / 20,
        np.dstack([(255 * face).astype(np.uint8)] * 3),
        resize(face, (384, 336)),
    ):
        assert angle_between(estimate(other)[0], estimate(face)[0]) < 1


@pytest.mark.parametrize("noise", [0, 0.02])
def test_a_flat_image_has_no_directionality(noise):
    flat = 0.5 + noise * np.random.default_rng(0).standard_normal((192, 168))
    assert fi.directionality(flat, aligned=True) == 0
    np.testing.assert_allclose(fi.estimate_light(flat, aligned=True), FRONTAL)


def test_room_light_is_far_from_a_lamp_and_comes_from_its_brighter_side(faces):
    rooms = [room_light(own.images, own.lights) for own in map(faces.of, faces.names)]
    # Not nearer 0, because Yale B's rig has no lamps far below.
    assert max(fi.directionality(room, aligned=True) for room in rooms) < 0.4
    person = faces.of(faces.names[1])
    left = person[person.lights[:, 0] < 0.2]
    light = fi.estimate_light(room_light(left.images, left.lights), aligned=True)
    assert 15 < fi.angles(light)[0] < 80


def test_a_balls_brightness_against_its_render():
    normals, lamps = sphere(20000), sphere(12)
    seen = np.maximum(normals[:, 2], 0) @ np.maximum(normals @ np.vstack([FRONTAL, lamps]).T, 0)
    np.testing.assert_allclose(studio.ball_brightness(lamps), seen[1:] / seen[0], atol=1e-3)


def test_the_true_light_of_rooms_and_lamps():
    lamps, key = Rotation.from_euler("x", 1).apply(sphere(2000)), fi.direction(70, 10)
    light, share = studio.main_light_of(key, 0, lamps, np.ones(2000))
    assert angle_between(light, FRONTAL) < 1 and share < 0.01
    light, share = studio.main_light_of(key, 0, lamps, lamps[:, 1] > 0)
    assert 35 < fi.angles(light)[1] < 60 and 0.2 < share < 0.6
    light, share = studio.main_light_of(key, 0.5, lamps, np.ones(2000))
    assert angle_between(light, key) < 0.5 and share == 0.5
