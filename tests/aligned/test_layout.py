"""Our crops pass, in any light and at any size; other framings are refused."""

import contextlib
import functools

import cv2
import numpy as np
import pytest

import faceillum as fi
from faceillum.aligned.layout import require_our_layout
from faceillum.core import resize
from faceillum.core.colour import to_srgb
from faceillum.data import list_photos, portrait
from faceillum.portraits import largest_portrait
from faceillum.portraits.finding.landmarks import eye_centres


def is_refused(image):
    try:
        require_our_layout(image)
    except ValueError as error:
        assert "Leave aligned off" in str(error)
        return True
    return False


def recognition_crop(face):
    """The usual 112 x 112, with the eyes at (38.3, 51.6) and (73.5, 51.6)."""
    eyes, places = eye_centres(face.landmarks), np.array([[38.3, 51.6], [73.5, 51.6]])
    return cv2.warpAffine(face.photo, cv2.estimateAffinePartial2D(eyes, places)[0], (112, 112))


def assert_all_pass(images):
    for image in images:
        assert not any(map(is_refused, (image, resize(image, (32, 32)), to_srgb(image))))


def test_the_built_in_people_pass(faces):
    assert_all_pass(faces.images)


def test_what_shows_nothing_passes():
    noise = np.random.default_rng(0).poisson(2, (192, 168)).astype(np.uint8)
    assert not is_refused(noise) and not is_refused(np.full((40, 40), 0.5))


def test_head_shots_and_looser_crops_are_refused(photo):
    for picture in (photo, *(portrait(seed, 10 * seed - 20) for seed in range(5))):
        face = largest_portrait(picture)
        assert is_refused(picture) and is_refused(recognition_crop(face))
        assert not is_refused(face.align()) and not is_refused(face.align(color=True))


@pytest.mark.slow
def test_all_of_yale_b_passes(real_data):
    assert_all_pass(fi.load_faces(real_data / "CroppedYale").images)


@pytest.mark.slow
def test_everyday_photographs(real_data):
    """The network saw none of AFLW2000."""
    refused = []
    for file in list_photos(real_data / "AFLW2000").values():
        with contextlib.suppress(fi.NoFaceError, fi.PoseRangeError):
            face = largest_portrait(fi.read_image(file, color=True))
            refused.append(
                list(map(is_refused, (face.align(), face.photo, recognition_crop(face))))
            )
    ours, whole, loose = np.mean(refused, axis=0)
    assert ours == 0 and whole > 0.96 and loose > 0.975


def test_the_plain_calls_refuse_a_head_shot_as_aligned(photo):
    relight = functools.partial(fi.relight, light=fi.direction(40, 0))
    for call in (fi.estimate_light, fi.directionality, fi.compensate, relight):
        with pytest.raises(ValueError, match="Leave aligned off"):
            call(photo, aligned=True)
