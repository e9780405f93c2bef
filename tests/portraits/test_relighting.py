import cv2
import numpy as np
import pytest
from faceillum.portraits.relighting.changes import Change
from faceillum.portraits.relighting.retouching import retouch
from faceillum.portraits.relighting.stage import SIZE
from scipy.ndimage import map_coordinates

import faceillum as fi
from faceillum.core import FRONTAL, angle_between, resize, to_gray
from faceillum.core.colour import to_linear, to_srgb
from faceillum.core.smoothing import guided
from faceillum.data import portrait
from faceillum.portraits import compensate_faces, relight_faces
from faceillum.portraits.relighting.tones import to_light, to_tones
from faceillum.shading.lighting import LUMA

LEFT, RIGHT = fi.direction(55, 15), fi.direction(-50, 25)


@pytest.fixture(scope="module")
def fitted(photo):
    return fi.find_portraits(photo)[0]


def head_of(image):
    return (abs(image - image[0, 0]) > 1e-3).any(-1)


def share_left(result, before, truth):
    """Of the RMS error on the head, after one gain."""
    wanted = truth[head_of(truth)].ravel()
    seen = [image[head_of(truth)].ravel() for image in (result, before)]
    left, whole = (np.linalg.norm(x * (x @ wanted) / (x @ x) - wanted) for x in seen)
    return left / whole


def cheeks(one, image):
    """The colours of the cheeks on the image's left and right."""
    places = one.landmarks[[50, 280]].astype(int)
    return np.array([image[y - 3 : y + 4, x - 3 : x + 4].mean((0, 1)) for x, y in places])


@pytest.mark.parametrize(("seed", "yaw"), [(1, 0), (5, 25), (3, -25)])
def test_a_relit_head_resembles_its_render_and_the_wall_stays(seed, yaw):
    before, truth = (portrait(seed, yaw, light, ambient=0.15) for light in (LEFT, RIGHT))
    relit = fi.relight(before, RIGHT)
    assert share_left(relit, before, truth) < 0.5
    far = cv2.distanceTransform(np.uint8(~head_of(before)), cv2.DIST_L2, 5) >= 3
    assert abs(relit - before)[far].max() <= 3 / 255


@pytest.mark.parametrize("seed", [3, 5])
def test_compensating_evens_light_and_dark_skin_and_keeps_its_hue(seed):
    before, truth = portrait(seed, light=LEFT, ambient=0.15), portrait(seed, light=FRONTAL)
    one = fi.find_portraits(before)[0]
    after = one.compensate()
    assert share_left(after, before, truth) < 0.55
    ours, true = cheeks(one, after), cheeks(one, truth)
    assert np.allclose(ours / ours.sum(1)[:, None], true / true.sum(1)[:, None], atol=0.015)


def test_an_evenly_lit_face_is_left_alone_and_says_so():
    even = portrait(3, light=FRONTAL, ambient=0.4)
    result = compensate_faces(fi.find_portraits(even))
    assert np.array_equal(result.image, even) and result.image is not even
    assert result[1:] == ([0], ["left alone: the light is already even"])


def test_a_poor_fit_is_changed_less_and_says_so():
    one = fi.find_portraits(portrait(1, light=LEFT))[0]
    one.quality = 0.3
    assert compensate_faces([one])[1:] == ([0.5], ["changed less: the head fits poorly"])
    assert relight_faces([one], RIGHT)[1:] == ([0.75], ["changed less: the head fits poorly"])


def test_a_portraits_own_light_returns_the_photograph(fitted, photo):
    for light in (fitted, fitted.lighting):
        assert abs(fitted.relight(light) - photo / 255).max() < 1e-3


def test_strength_runs_from_nothing_to_all(fitted, photo):
    changes = [abs(fitted.relight(LEFT, strength=s) - photo / 255).mean() for s in (0, 0.5, 1)]
    assert changes[0] < 1e-7 and 0.4 < changes[1] / changes[2] < 0.6


def test_the_old_light_is_found_in_colour():
    lamp, both = (to_linear(portrait(4, light=LEFT, ambient=fill)) for fill in (0, 0.3))
    mixed = to_srgb(lamp * [1, 0.85, 0.7] + (both - lamp) * [0.7, 0.85, 1])
    lighting = fi.find_portraits(mixed)[0].lighting
    red, _, blue = lighting.colours.sum(0) / lighting.fill
    assert 1.2 < red / blue < 2.2  # truly 2; the estimate errs toward white
    assert angle_between(lighting.colours @ LUMA @ lighting.directions, LEFT) < 12


def test_a_light_is_copied_and_lamps_have_colour(fitted):
    source = fi.find_portraits(portrait(1, light=RIGHT, ambient=0.1))[0]
    left, right = cheeks(fitted, fitted.relight(source)).mean(1)
    assert right > 1.3 * left
    lamps = [fi.Lamp(fi.direction(70, 0), (1, 0, 0)), fi.Lamp(fi.direction(-70, 0), (0, 0, 1))]
    assert cheeks(fitted, fitted.relight(lamps)).argmax(1).tolist() == [0, 2]


def test_gloss_only_adds_light(fitted):
    added = fitted.relight(LEFT, gloss=3) - fitted.relight(LEFT, gloss=0)
    assert added.max() > 0.05 and added.mean() > 10 * np.maximum(-added, 0).mean()


def test_every_kind_of_array_gives_the_same_picture(fitted, photo):
    expected, floats = fitted.relight(LEFT), photo / np.float32(255)
    for image in (photo.astype(np.uint16) * 257, np.asfortranarray(floats), photo.astype(float)):
        kept = image.copy()
        relit = fi.relight(image, LEFT)
        assert relit.dtype == np.float32 and abs(relit - expected).mean() < 2e-3
        assert np.array_equal(image, kept)
    grey = fi.relight(to_gray(photo), LEFT)
    assert grey.shape == photo.shape[:2] and abs(grey - to_gray(expected)).mean() < 0.01


def test_a_large_photograph_and_a_closeup_show_the_same_light(fitted, photo):
    expected = fitted.relight(LEFT)
    large = fi.relight(resize(photo, (1500, 1700)), LEFT)
    assert abs(resize(large, photo.shape) - expected).mean() < 0.015
    near = fitted.closeup(200)
    assert near.photo.shape == (200, 200, 3) and near.pose == fitted.pose
    assert np.allclose(cheeks(near, near.relight(LEFT)), cheeks(fitted, expected), atol=0.04)


def test_neighbours_are_each_changed_once():
    pair = np.hstack([portrait(1)[:, :225], portrait(4)[:, 55:]])
    found = fi.find_portraits(pair)
    both = relight_faces(found, LEFT)
    assert both.amounts == [1, 1]
    for one in found:
        assert np.allclose(cheeks(one, both.image), cheeks(one, one.relight(LEFT)), atol=0.01)


def test_relighting_one_face_leaves_its_neighbours():
    pair = np.hstack([portrait(1)[:, :225], portrait(4)[:, 55:]])
    first, second = fi.find_portraits(pair)
    for one, other in ((first, second), (second, first)):
        assert np.allclose(cheeks(other, one.relight(0.2 * LEFT)), cheeks(other, pair), atol=0.01)


def test_awkward_photographs_give_finite_pictures(photo):
    eyes = ((143, 100), (187, 102))
    cases = [
        (photo[70:, 125:], None),  # the head runs out of the frame
        (photo // 40, None),
        (np.minimum(photo * 4.0, 255), eyes),
        (np.full_like(photo, 128), eyes),  # no face at all
        (np.pad(photo[:2], ((0, 298), (0, 0), (0, 0))), eyes),  # black there
    ]
    for image, where in cases:
        for result in (fi.relight(image, LEFT, eyes=where), fi.compensate(image, False, where)):
            assert result.shape == image.shape and result.min() >= 0 and result.max() <= 1.0001


def test_bad_requests_are_refused(fitted):
    for wrong in ({"strength": 2}, {"ambient": -1}, {"softness": np.nan}, {"gloss": "1"}):
        with pytest.raises(ValueError, match=next(iter(wrong))):
            fitted.relight(LEFT, **wrong)
    with pytest.raises(ValueError, match="one photograph"):
        compensate_faces([fitted, fitted.closeup(64)])
    with pytest.raises(fi.NoFaceError):
        relight_faces([], LEFT)


def test_the_albedo_loses_the_light():
    one = fi.find_portraits(portrait(1, light=LEFT, ambient=0.2))[0].closeup(SIZE)
    before, after = (cheeks(one, image).mean(1) for image in (one.photo, one.albedo))
    assert np.ptp(after) < 0.3 * np.ptp(before)
    assert one.surface.mask.any() and one.surface.height.min() == 0


def test_the_tone_curve_reverses():
    values = np.linspace(0, 1, 256, dtype=np.float32)[None]
    assert np.allclose(to_tones(to_light(values)), values, atol=1e-5)


def test_the_compiled_pass_against_numpy(fitted):
    random, shape = np.random.default_rng(0), (SIZE, SIZE)
    log_gain, hue = random.uniform(-1, 0.3, (2, *shape, 3)).astype(np.float32)
    pull, ones = random.random(shape, np.float32), np.ones(shape, np.float32)
    stage = fitted._shader.stage._replace(matte=ones, outline=0 * ones)
    image = 0.6 * random.random((300, 300, 3), np.float32)
    matrix = np.array([[0.6, 0, 3.2], [0, 0.6, 5.7]])

    def enlarged(values):
        y, x = np.indices(image.shape[:2]) * 0.6 + matrix[::-1, 2, None, None]
        return np.dstack([map_coordinates(one, [y, x], order=1) for one in cv2.split(values)])

    lit = to_light(image) * enlarged(np.exp(log_gain))
    pulled = (lit @ LUMA)[..., None] * enlarged(pull[..., None] * (1 + hue))
    expected = to_tones(lit * (1 - enlarged(pull)) + pulled)
    retouch(image, matrix, stage, Change(log_gain, 1 + hue, pull, 1, ""), ones)
    assert np.allclose(image, expected, atol=1e-4)


def test_the_guided_filter_moves_a_soft_edge_onto_the_guides():
    guide = np.float32(np.arange(40) >= 20) * np.ones((40, 1), np.float32)
    soft = cv2.GaussianBlur(guide, None, 2)
    assert np.diff(guided(soft, guide, 6, 1e-4)[20]).max() > 3 * np.diff(soft[20]).max()
