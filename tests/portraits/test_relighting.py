import pickle

import cv2
import numpy as np
import pytest
from skimage.data import astronaut

import faceillum as fi
from faceillum.core import FRONTAL, angle_between, resize, to_gray
from faceillum.core.colour import to_linear, to_srgb
from faceillum.data import portrait
from faceillum.portraits import compensate_faces, relight_faces
from faceillum.portraits.relighting.head_maps import CM
from faceillum.portraits.relighting.tones import to_light, to_tones
from faceillum.shading import probe_directions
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
    assert np.allclose(ours / ours.sum(1)[:, None], true / true.sum(1)[:, None], atol=0.02)


def test_an_evenly_lit_face_is_left_alone_and_says_so():
    even = portrait(3, light=FRONTAL, ambient=0.4)
    result = compensate_faces(fi.find_portraits(even))
    assert np.array_equal(result.image, even) and result.image is not even
    assert result[1:] == ([0], ["left alone: the light is already even"])


def test_a_poor_fit_is_changed_less_and_says_so():
    one = fi.find_portraits(portrait(1, light=LEFT))[0]
    one.quality = 0.3
    note = "changed less: the head fits poorly, or too little of the face shows"
    assert compensate_faces([one])[1:] == ([0.5], [note])
    assert relight_faces([one], RIGHT)[1:] == ([0.75], [note])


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
        (np.minimum(photo * 2.0, 255), eyes),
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


def test_a_face_is_left_in_its_own_light_and_comes_near_it_in_a_copy(fitted, photo):
    own = relight_faces([fitted], pickle.loads(pickle.dumps(fitted.lighting)))
    assert own.amounts == [0] and np.array_equal(own.image, photo / np.float32(255))
    side_lit = portrait(1, light=LEFT, ambient=0.2)
    one = fi.find_portraits(side_lit)[0]
    assert share_left(one.relight(LEFT, 0.2), portrait(1, light=FRONTAL), side_lit) < 0.3


def test_an_objects_hard_shadow_is_lifted():
    clear = portrait(5, light=fi.direction(20, 25), ambient=0.2)
    y, x = np.indices(clear.shape[:2])
    bar = (abs(y + 0.5 * x - 240) < 16) & head_of(clear)
    shadowed = to_srgb(to_linear(clear) * (1 - 0.75 * cv2.blur(np.float32(bar), (3, 3))[..., None]))
    face = np.s_[100:230, 90:190]
    left = np.linalg.norm((fi.compensate(shadowed) - fi.compensate(clear))[face])
    assert left < 0.4 * np.linalg.norm((shadowed - clear)[face])


def test_a_cloth_mask_gets_no_nose():
    photo = portrait(1, light=FRONTAL)
    x, y = np.rint(fi.find_portraits(photo)[0].landmarks[4]).astype(int)
    cloth = cv2.ellipse(
        np.zeros(photo.shape[:2], np.uint8), (x, y + 25), (66, 52), 0, 0, 360, 1, -1
    )
    masked = np.where(cloth[..., None], np.float32([0.55, 0.7, 0.85]), photo)
    steps = []
    for image in (photo, masked):
        gain = to_gray(fi.relight(image, LEFT)) / to_gray(image)
        steps.append(abs(np.diff(gain[y - 10 : y + 10, x - 35 : x + 35], 2)).max())
    assert steps[1] < 0.2 * steps[0]


def test_a_face_that_the_frame_cuts_keeps_its_light():
    pair = np.hstack([portrait(1)[:, :218], portrait(4)[:, 62:125]])
    changed = abs(fi.relight(pair, 0.2 * LEFT) - pair)
    assert changed[100:220, 100:180].mean() > 0.15 and changed[100:220, 232:].mean() < 0.004


def test_alpha_is_kept_with_what_it_hides(photo):
    alpha = np.full(photo.shape[:2], 200, np.uint8)
    alpha[:, :60] = 0
    given = np.dstack([photo, alpha])
    for result in (fi.relight(given, LEFT), fi.compensate(given)):
        assert np.allclose(result[..., 3], alpha / 255) and result.dtype == np.float32
        assert np.allclose(result[:, :60], given[:, :60] / 255)
    crop = np.dstack([fi.align(photo), np.ones((192, 168))])
    assert fi.relight(crop, LEFT, True).shape == fi.compensate(crop, True).shape == crop.shape


def test_the_photographs_own_type_can_be_kept(fitted):
    kept = relight_faces([fitted], LEFT, keep_type=True).image
    assert kept.dtype == np.uint8 and abs(kept - 255 * fitted.relight(LEFT)).max() < 0.51


def test_a_pickled_portrait_carries_no_caches(photo):
    one = fi.find_portraits(photo)[0]
    fresh, relit = pickle.dumps(one), one.relight(LEFT)
    assert one.align().any() and one.surface.mask.any() and pickle.dumps(one) == fresh
    assert np.array_equal(pickle.loads(fresh).relight(LEFT), relit)


def test_a_grey_photograph_gains_no_colour():
    grey = np.dstack([to_gray(portrait(1, light=LEFT, ambient=0.05))] * 3)
    assert np.ptp(fi.compensate(grey), axis=2).max() < 1e-3


def test_a_shadow_that_is_pure_black_gets_no_fog():
    crushed = np.maximum(portrait(2, light=fi.direction(70, 10), ambient=0) - 0.05, 0)
    assert fi.compensate(crushed)[crushed.max(-1) == 0].mean() < 5 / 255


def lit_side(one, image):
    """In stops: the light that a tenth of the face exceeds."""
    hull = cv2.convexHull(np.int32(one.landmarks))
    face = cv2.fillConvexPoly(np.zeros(image.shape[:2], np.uint8), hull, 1) > 0
    return np.log2(np.percentile((to_linear(image) @ LUMA)[face], 90))


@pytest.mark.parametrize(("seed", "yaw"), [(1, 20), (5, -20)])
def test_the_lit_side_stays_as_bright_under_lamps_probes_and_references(fitted, seed, yaw):
    one = fi.find_portraits(portrait(seed, yaw, fi.direction(20, 20), ambient=0.3))[0]
    low_sun = 0.05 + np.exp(40 * (probe_directions(24) @ fi.direction(-100, 15) - 1)) * 8
    before = lit_side(one, one.photo)
    for light in (*fi.direction([0, 70, -70], 10), low_sun, fitted, fitted.lighting):
        assert abs(lit_side(one, one.relight(light)) - before) < 0.3
    assert abs(lit_side(one, one.relight(LEFT / 2)) - before + 1) < 0.3


def test_a_lamp_behind_the_head_is_not_made_to_light_the_face(fitted):
    assert (
        lit_side(fitted, fitted.relight(fi.direction(150, 0))) < lit_side(fitted, fitted.photo) - 2
    )


@pytest.mark.parametrize(("wall", "power", "most"), [(0.02, 0.15, 0.04), (1, 0.15, 0.095)])
def test_an_outline_mixes_the_relit_person_with_the_wall_as_it_was(wall, power, most):
    """The true matte is known, so the whole edge can be predicted from the gain just inside it."""
    large = portrait(1, light=FRONTAL, ambient=0.5)
    head = head_of(large)
    sharp = cv2.erode(np.float32(head), np.ones((3, 3)))
    matte, person = cv2.GaussianBlur(sharp, None, 0.7)[..., None], to_light(large)
    person[sharp == 0] = cv2.dilate(person * sharp[..., None], np.ones((5, 5)))[sharp == 0]
    one = fi.find_portraits(to_tones(matte * person + (1 - matte) * wall))[0]
    old, new = (to_light(image) for image in (one.photo, one.relight(power * FRONTAL, 50)))
    inner = cv2.erode(sharp, np.ones((5, 5)))[..., None]
    sums = (cv2.GaussianBlur(light * inner, None, 2) + 1e-9 for light in (new, old))
    expected = to_tones(matte * person * next(sums) / next(sums) + (1 - matte) * wall)
    edge = (abs(matte[..., 0] - 0.5) < 0.48) & (np.arange(len(head)) > 150)[:, None]
    assert np.percentile(abs(to_tones(new) - expected)[edge], 95) < most


def test_shoulders_beyond_the_heads_frame_take_the_light_too():
    photo = astronaut() / np.float32(255)
    gain = to_linear(fi.relight(photo, FRONTAL / 4)).sum(-1) / (to_linear(photo).sum(-1) + 1e-3)
    cheek, chest, wall = (
        gain[y : y + 9, x : x + 9].mean() for x, y in [(200, 120), (170, 300), (330, 60)]
    )
    assert abs(np.log2(chest / cheek)) < 0.5 and wall > 0.98


def test_the_old_light_on_hair_and_clothes_is_broad_and_white(fitted):
    parts = fitted.parts
    stops = np.log2(resize(parts.shading, parts.frontal.shape) / parts.frontal)
    face = parts.figure.surface.height > -7.5 * CM  # a fringe before it takes the skin's light
    far_from_skin = cv2.dilate(np.maximum(parts.figure.relief, face), np.ones((7, 7))) < 0.05
    dressed = far_from_skin & (cv2.erode(parts.matte, np.ones((13, 13)))[::2, ::2] == 1)
    assert dressed.sum() > 2000 and np.ptp(stops, axis=2)[dressed].max() < 0.01
    assert abs(cv2.Laplacian(stops, -1))[dressed].max() < 0.05


def test_the_matte_holds_this_person_and_not_the_neighbour():
    pair = np.hstack([portrait(1)[:, :215], portrait(4)[:, 65:]])
    first, second = fi.find_portraits(pair)
    for one, other in ((first, second), (second, first)):
        matte = one.layers().matte
        own, theirs = (matte[*np.int32(face.landmarks).T[::-1]] for face in (one, other))
        assert own.mean() > 0.97 and theirs.mean() < 0.02


def test_an_export_never_replaces_other_contents(fitted, tmp_path):
    near = fitted.closeup(64)
    assert near.export(tmp_path) == near.export(tmp_path)
    (tmp_path / "albedo.png").unlink()
    (tmp_path / "matte.png").write_bytes(b"retouched")
    with pytest.raises(FileExistsError, match=r"matte\.png"):
        near.export(tmp_path)
    assert (tmp_path / "matte.png").read_bytes() == b"retouched"
    assert not (tmp_path / "albedo.png").exists()


def test_the_compiled_tone_curve_is_srgb_below_its_shoulder():
    values = np.linspace(0, 0.7, 999, dtype=np.float32)[None]
    assert np.allclose(to_light(values), to_linear(values), rtol=1e-4)
    assert np.allclose(to_tones(to_linear(values)), values, atol=2e-5)


@pytest.mark.slow
def test_real_faces_keep_their_exposure(benchmark_tables):
    stops = benchmark_tables("exposure")("stops")
    assert stops.faces.min() > 85 and stops["within 0.3 (%)"].min() > 92
    assert stops.tenth.min() > -0.25 and stops.ninetieth.max() < 0.15
