"""Finding faces in whole photographs, and refusing what is not one."""

import cv2
import numpy as np
import pytest
import skimage.data

import faceillum as fi
from faceillum.core.warps import resize
from faceillum.data.synthetic import portrait
from faceillum.portraits.finding.landmarks import eye_centres

EYES = np.array([[143.5, 101], [186.5, 103.5]])  # of the `photo` fixture, model-labelled


def eyes_of(one):
    return eye_centres(one.landmarks)


@pytest.mark.parametrize(("scale", "roll"), [(1, 0), (0.6, 40), (3, -90), (1, 180), (9, 140)])
def test_a_face_is_found_at_any_size_and_roll(photo, scale, roll):
    placing = cv2.getRotationMatrix2D((165, 150), -roll, 1) * scale
    turned = cv2.warpAffine(photo, placing, (int(340 * scale), int(300 * scale)))
    [found] = fi.find_portraits(turned)
    assert np.abs(eyes_of(found) - np.c_[EYES, [1, 1]] @ placing.T).max() < 3.5 * scale
    assert abs((fi.estimate_pose(turned).roll - roll - 3 + 180) % 360 - 180) < 3


def test_every_face_of_a_group_largest_first():
    scene = np.full((1300, 2000, 3), 0.7, np.float32)
    places = [(900, 500, 480, 0), (100, 60, 240, 2), (1700, 1000, 140, 1), (1500, 40, 76, 3)]
    for seed, (left, top, tall, quarters) in enumerate(places, 1):
        head = np.rot90(resize(portrait(seed), (tall, tall * 7 // 8)), quarters)
        scene[top : top + head.shape[0], left : left + head.shape[1]] = head
    found = fi.find_portraits(scene)
    assert len(found) == len(places)
    for one, (left, top, tall, _) in zip(found, places):
        assert left < one.box.left < one.box.right < left + tall
        assert top < one.box.top < one.box.bottom < top + tall
    assert found[-1].box.right - found[-1].box.left < 45
    assert fi.estimate_pose(scene) == pytest.approx(found[0].pose, abs=1)


def test_a_crowd_of_small_faces(photo):
    scene = np.full((700, 1000, 3), 180, np.uint8)
    scene[300:492, 300:600] = np.tile(resize(photo[45:195, 106:223], (64, 50)), (3, 6, 1))
    assert len(fi.find_portraits(scene)) == 18


def test_a_face_that_fills_the_frame(photo):
    assert (
        np.abs(eyes_of(fi.find_portraits(photo[80:165, 128:202])[0]) + [128, 80] - EYES).max() < 4
    )


def test_types_exposure_and_mirroring(photo):
    pose = fi.estimate_pose(photo)
    for same in (photo / 255, photo / 2550, photo.astype(np.uint16) * 257):
        assert fi.estimate_pose(same) == pytest.approx(pose, abs=0.3)
    assert fi.estimate_pose(photo.mean(2) / 255) == pytest.approx(pose, abs=2.5)
    mirrored = fi.estimate_pose(photo[:, ::-1])
    assert mirrored == pytest.approx((-pose.yaw, pose.pitch, -pose.roll), abs=2)


def test_eyes_choose_the_face(photo):
    pair = np.hstack([photo, resize(portrait(2, 25), (300, 262)) * 255]).astype(np.uint8)
    assert fi.estimate_yaw(pair) == pytest.approx(25, abs=4)
    for eyes in (EYES, EYES[::-1]):
        assert fi.estimate_pose(pair, eyes) == pytest.approx(fi.estimate_pose(photo), abs=2)
    [upside_down] = fi.find_portraits(photo[::-1, ::-1], eyes=[339, 299] - EYES)
    assert abs(upside_down.pose.roll) > 170


@pytest.mark.parametrize("call", [fi.estimate_pose, fi.estimate_light, fi.find_portraits])
def test_eyes_on_something_else_give_no_measurement(call):
    for picture in (skimage.data.brick(), skimage.data.chelsea(), np.full((400, 400), 0.5)):
        with pytest.raises(fi.NoFaceError, match="no face is seen at these eyes"):
            call(picture, eyes=[(172, 115), (318, 135)])


def test_given_eyes_give_the_crop(faces):
    frame = np.pad(faces.images[0], 50)
    for eyes in ([(84.5, 94.5), (182.5, 94.5)], [(182.5, 94.5), (84.5, 94.5)]):
        np.testing.assert_allclose(fi.align(frame, eyes=eyes), faces.images[0], atol=1e-5)
    for eyes in ([(5, 5), (5, 5)], [1, 2], [(5, 5), (900, 5)]):
        with pytest.raises(ValueError, match="eyes"):
            fi.align(frame, eyes=eyes)


@pytest.mark.parametrize("name", ["coins", "coffee", "chelsea", "gravel"])
def test_things_are_not_faces(name):
    assert fi.find_portraits(getattr(skimage.data, name)()) == []


@pytest.mark.parametrize("shape", [(1, 1), (3, 2000), (2000, 2, 3), (99, 99)])
def test_flat_and_degenerate_pictures_hold_no_face(shape):
    assert fi.find_portraits(np.ones(shape)) == fi.find_portraits(np.zeros(shape)) == []


@pytest.mark.parametrize("call", [fi.align, fi.estimate_light, fi.compensate, fi.estimate_pose])
def test_bad_photographs(call):
    cases = {
        "no face.*eyes=": skimage.data.coins(),
        "all black": np.zeros((99, 99)),
        "NaN": np.full((99, 99), np.nan),
        "read_image": "a.jpg",
        "one image": np.ones((5, 99, 99)),
    }
    for cause, image in cases.items():
        with pytest.raises(ValueError, match=cause):
            call(image)


@pytest.mark.parametrize("yaw", [-100, 100])
def test_a_profile_is_refused_and_a_bystander_does_not_answer_for_it(yaw):
    bystander = np.pad(resize(portrait(1), (160, 140)), ((0, 160), (0, 0), (0, 0)), "edge")
    with pytest.raises((fi.PoseRangeError, fi.NoFaceError), match="turned too far|in profile"):
        fi.estimate_pose(np.hstack([portrait(7, yaw), bystander]))
