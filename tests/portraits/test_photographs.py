"""The plain calls on whole photographs. The shipped coefficients have seen none of these."""

import cv2
import numpy as np
import pytest
from skimage.data import coffee
from skimage.metrics import structural_similarity

import faceillum as fi
from faceillum.aligned.learned import SHIPPED, read_coefficients
from faceillum.core.directions import angle_between
from faceillum.core.warps import resize
from faceillum.data.synthetic import portrait
from faceillum.portraits import pose

EYES = np.array([[143.5, 101], [186.5, 103.5]])  # of the `photo` fixture, model-labelled


@pytest.mark.parametrize(("scale", "roll"), [(1, 0), (0.6, 12), (3, -20), (9, 0)])
def test_eyes_are_found(photo, scale, roll):
    placing = cv2.getRotationMatrix2D((165, 120), roll, 1) * scale
    found = fi.Aligner().locate(
        cv2.warpAffine(photo, placing, (int(340 * scale), int(300 * scale)))
    )
    assert np.abs(found[:2] - np.c_[EYES, [1, 1]] @ placing.T).max() < 0.08 * 43 * scale
    assert found[0, 1] < found[2, 1] < found[3, 1]


def test_a_small_face_in_a_large_frame(photo):
    frame = np.pad(photo, ((1200, 900), (300, 2500), (0, 0)), constant_values=120)
    assert np.abs(fi.Aligner().locate(frame)[:2] - EYES - [300, 1200]).max() < 4


def test_given_eyes_give_the_crop(faces):
    frame = np.pad(faces.images[0], 50)
    for eyes in ([(84.5, 94.5), (182.5, 94.5)], [(182.5, 94.5), (84.5, 94.5)]):
        np.testing.assert_allclose(fi.align(frame, eyes=eyes), faces.images[0], atol=1e-5)
    for eyes in ([(5, 5), (5, 5)], [1, 2], [(5, 5), (900, 5)]):
        with pytest.raises(ValueError, match="eyes"):
            fi.align(frame, eyes=eyes)


@pytest.mark.parametrize("small", [120, 200])
def test_the_largest_face_is_used(photo, small):
    other = np.pad(resize(photo, (small, small * 34 // 30)), ((0, 300 - small), (0, 0), (0, 0)))
    assert fi.Aligner().locate(np.hstack([other, photo]))[0, 0] == pytest.approx(
        other.shape[1] + EYES[0, 0], abs=4
    )


@pytest.mark.parametrize("call", [fi.align, fi.estimate_light, fi.compensate, fi.estimate_yaw])
def test_bad_photographs(call):
    cases = {
        "no face.*eyes=.*aligned=True": coffee(),
        "no face": np.ones((3, 2000)),
        "all black": np.zeros((99, 99)),
        "NaN": np.full((99, 99), np.nan),
        "read_image": "a.jpg",
        "one image": np.ones((5, 99, 99)),
    }
    for cause, image in cases.items():
        with pytest.raises(ValueError, match=cause):
            call(image)


def test_mirroring_flips_and_exposure_does_nothing(photo):
    for image in (photo / 255, portrait(3, 20, fi.direction(40, 10))):
        light, yaw = fi.estimate_light(image), fi.estimate_yaw(image)
        assert angle_between(fi.estimate_light(image[:, ::-1]), light * [-1, 1, 1]) < 0.5
        assert angle_between(fi.estimate_light(0.3 * image), light) < 0.5
        assert fi.estimate_yaw(image[:, ::-1]) == pytest.approx(-yaw, abs=0.01)
        assert fi.estimate_yaw(0.3 * image) == pytest.approx(yaw, abs=0.5)


def test_light_between_yales_directions(surface):
    lights = fi.direction(*np.random.default_rng(0).uniform([-75, -35], [75, 50], (30, 2)).T)
    found = [
        fi.estimate_light(image + 0.02 * surface.albedo, aligned=True)
        for image in fi.render(surface, lights)
    ]
    assert angle_between(found, lights).mean() < 9


def test_diffuse_light_is_less_directional(surface):
    lamp, diffuse = fi.render(surface, fi.direction(45, 20))[0], fi.harmonic_images(surface)[0]
    assert (
        fi.directionality(lamp, aligned=True) > 0.8 > 0.5 > fi.directionality(diffuse, aligned=True)
    )


def test_yaw_follows_a_turning_head():
    yaws = np.arange(-40, 41, 8)
    found = np.array([[fi.estimate_yaw(portrait(seed, yaw)) for yaw in yaws] for seed in (5, 6, 7)])
    assert (np.diff(found.mean(0)) > 0).all() and np.abs(found - yaws).mean() < 7
    assert (
        0.3 < np.mean(np.abs(found % 15 - 7.5) < 3.75) < 0.7
    )  # as often between the labels' steps as near them


@pytest.mark.parametrize("side", [-1, 1])
def test_a_head_in_profile_is_refused(side):
    for seed in (5, 6, 7):
        with pytest.raises((fi.PoseRangeError, fi.NoFaceError)):
            fi.estimate_yaw(portrait(seed, 88 * side))


def test_mirrored_pose_features_are_those_of_the_mirror_image():
    region = resize(portrait(5, 25)[40:400], (144, 144))
    (seen, mirrored), expected = pose._features(region), pose._features(region[:, ::-1].copy())[0]
    assert mirrored @ expected > 0.99 > 0.9 > seen @ expected


def test_compensation_approaches_the_frontal_photograph(faces):
    person = faces.of(faces.names[0])
    frontal = person.images[person.nearest()[0]]
    for image in person.images[person.subsets == 4][::3]:
        before, after = (
            np.corrcoef(one.ravel(), frontal.ravel())[0, 1]
            for one in (image, fi.compensate(image, aligned=True))
        )
        assert after > max(0.6, before + 0.1)


@pytest.mark.parametrize("shape", [(32, 32), (192, 168, 3), (607, 531)])
def test_compensation_keeps_the_shape_and_the_input(faces, shape):
    image = resize(faces.images[30], shape)
    image = np.dstack([image] * 3) if len(shape) == 3 else image
    copy = image.copy()
    result = fi.compensate(image, aligned=True)
    assert (
        result.shape == shape
        and result.dtype == np.float32
        and 0 <= result.min() <= result.max() <= 1
    )
    np.testing.assert_array_equal(image, copy)


def test_compensation_in_a_colour_photograph(photo):
    clean = photo / np.float32(255)
    face, left, right = np.s_[85:165, 130:200], np.s_[115:130, 138:150], np.s_[118:133, 180:192]
    assert (
        structural_similarity(fi.compensate(photo)[face], clean[face], channel_axis=2, data_range=1)
        > 0.9
    )
    shaded = clean * (0.65 - 0.35 * np.tanh((np.arange(340) - 168) / 25))[:, None].astype("f")
    result = fi.compensate(shaded)
    assert (
        shaded[right].mean() / shaded[left].mean()
        < 0.55
        < 0.75
        < result[right].mean() / result[left].mean()
    )
    assert (
        angle_between(result[right].mean((0, 1)), clean[right].mean((0, 1))) < 2
    )  # the skin's hue
    np.testing.assert_allclose(result[230:], shaded[230:], atol=1e-6)
    rim = np.abs(result - shaded).mean(2)[:, 215:]
    assert np.abs(np.diff(rim, axis=1)).max() < 0.08  # no seam


def test_coefficients_are_small_and_survive_saving(tmp_path):
    assert sum(file.stat().st_size for file in SHIPPED.iterdir()) < 2_000_000
    fi.LightEstimator().save(tmp_path / "light.npz")
    np.testing.assert_equal(
        read_coefficients(tmp_path / "light.npz"), fi.LightEstimator().coefficients
    )
