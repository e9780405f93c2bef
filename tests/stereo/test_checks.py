"""Wrong lights are named with their cure, and sound captures pass."""

import re
import warnings

import numpy as np
import pytest
from scipy import ndimage

import faceillum as fi
from faceillum.core.directions import from_polar, unit
from faceillum.stereo.checks import why_not_these_lights
from faceillum.stereo.solver import Scene

from .scenes import MATERIALS, SIZE, photographs, rig, shape

TWELVE = rig(12)
Y, X = np.mgrid[1 : -1 : SIZE * 1j, -1 : 1 : SIZE * 1j]


def check_lights(images, lights, mask, hollow=False):
    if fault := why_not_these_lights(Scene(images, lights, mask).fit, hollow):
        raise ValueError(fault)


def round_the_axis(lights):
    """What we read if azimuth goes round the camera's axis, and elevation rises toward it."""
    x, y, z = unit(lights).T
    stated = fi.direction(np.degrees(np.arctan2(y, x)), np.degrees(np.arcsin(z)))
    return stated * np.linalg.norm(lights, axis=1, keepdims=True)


FAULTS = {
    "y points down .* with x, -y, z$": lambda lights: lights * [1, -1, 1],
    r"x \(or azimuth\) has .* with -x, y, z$": lambda lights: lights * [-1, 1, 1],
    "hollow. .* with -x, -y, z": lambda lights: lights * [-1, -1, 1],
    "z points away .* with x, y, -z$": lambda lights: lights * [1, 1, -1],
    "exchanged: replace x, y, z with y, x, z$": lambda lights: lights[:, [1, 0, 2]],
    r"as cos\(azimuth\) cos\(elevation\), sin\(azimuth\) cos\(elevation\), sin": round_the_axis,
    "in reverse order": lambda lights: lights[::-1],
    "takes the next one's light": lambda lights: np.roll(lights, 1, axis=0),
    "takes the light of the one before": lambda lights: np.roll(lights, -1, axis=0),
    "do not fit": lambda lights: lights[[0, 1, 10, 11, 2, 3, 4, 5, 6, 7, 8, 9]],
}


def assert_all_faults_are_named(images, lights, mask):
    check_lights(images, lights, mask)
    for cure, spoil in FAULTS.items():
        with pytest.raises(ValueError, match=cure):
            check_lights(images, spoil(lights), mask)


def test_each_wrong_convention_is_named():
    lights = TWELVE[np.random.default_rng(0).permutation(12)]
    images, truth = photographs(5, ["satin", "clay"], lights)
    assert_all_faults_are_named(images, lights, truth.mask)


def test_a_ring_of_lamps_that_is_one_out_of_step():
    ring = from_polar(40, range(0, 360, 45))
    with pytest.raises(ValueError, match="if each photograph takes the next"):
        check_lights(photographs(5, ["clay"], ring)[0], np.roll(ring, 1, axis=0), None)


@pytest.mark.parametrize("count", [3, 4])
def test_a_reversed_axis_shows_among_few_lamps(count):
    ring = from_polar(35, np.arange(count) * 360 / count + 20)
    check_lights(images := photographs(5, ["clay"], ring)[0], ring, None)
    with pytest.raises(ValueError, match="y points down"):
        check_lights(images, ring * [1, -1, 1], None)


def test_photometric_stereo_warns_unless_the_lights_are_trusted():
    images = fi.render(shape(1), TWELVE)
    with pytest.warns(UserWarning, match="will be wrong.*y points down"):
        fi.photometric_stereo(images, TWELVE * [1, -1, 1])
    with warnings.catch_warnings(action="error"):
        fi.photometric_stereo(images, TWELVE * [1, -1, 1], trust_lights=True)


@pytest.mark.parametrize("reversal", [[1, -1, 1], [-1, 1, 1]])
def test_on_a_relief_the_message_tells_two_cures_apart(reversal):
    relief = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=X.shape), 3)
    with pytest.raises(
        ValueError, match="with x, -y, z; or .* with -x, y, z. .*inside out"
    ) as said:
        check_lights(fi.render(fi.Surface.from_height(8 * relief), TWELVE), TWELVE * reversal, None)
    index, side = re.search(r"image (\d+): take the first if .*'s (\w+),", str(said.value)).groups()
    x, y, _ = TWELVE[int(index)]
    takes_the_first = {"right": x, "top": y, "left": -x, "bottom": -y}[side] > 0
    assert takes_the_first == (reversal[1] < 0)


@pytest.mark.parametrize("material", MATERIALS)
def test_every_material_passes(material):
    for lights in (rig(3), rig(6), rig(40, 65), unit(rig(12, 30) + [0.4, 0.3, 0])):
        images, truth = photographs(5, [material], lights)
        check_lights(images, lights, truth.mask)


@pytest.mark.parametrize("lights", [TWELVE, unit(rig(12, 30) + [0.3, -0.3, 0])])
@pytest.mark.parametrize("pattern", ["plain", "blotches", "stripes", "spokes"])
def test_a_varnished_painting_under_near_lamps_passes(pattern, lights):
    random = np.random.default_rng(0)
    paint = {
        "plain": 1 + 0 * X,
        "blotches": np.exp(8 * ndimage.gaussian_filter(random.normal(size=X.shape), 3)),
        "stripes": 1.05 + np.sin(20 * (X + Y)),
        "spokes": 1.05 + np.sin(12 * np.arctan2(Y, X)),
    }[pattern]
    to_lamps = lights[:, None, None] - np.dstack([X, Y, 0 * X]) / 8
    shading = to_lamps[..., 2] / np.linalg.norm(to_lamps, axis=-1) ** 3
    varnish = 0.1 * unit(unit(to_lamps) + [0, 0, 1])[..., 2] ** 30
    noise = random.normal(0.01, 0.003, shading.shape)
    check_lights((0.6 * paint / paint.max() * shading + varnish + noise).clip(0), lights, None)


def test_a_bowl_passes_by_its_shadows_or_by_the_users_word():
    bowl = fi.Surface.from_height(-48 * np.sqrt(np.maximum(0.82 - X**2 - Y**2, 0)), 0.6)
    mask, narrow = np.hypot(X, Y) < 0.88, rig(12, 25)
    check_lights(fi.render(bowl, TWELVE), TWELVE, mask)
    with pytest.raises(ValueError, match="set hollow"):
        check_lights(fi.render(bowl, narrow), narrow, mask)
    check_lights(fi.render(bowl, narrow), narrow, mask, hollow=True)


@pytest.mark.slow
def test_the_real_cat_under_wrong_lights(real_data):
    cat = fi.read_capture(real_data / "DiLiGenT" / "catPNG")
    twelve = np.random.default_rng(0).choice(96, 12, replace=False)
    assert_all_faults_are_named([cat.images[k] for k in twelve], cat.lights[twelve], cat.mask)


@pytest.mark.slow
def test_every_person_of_yale_b_passes(real_data):
    faces, random = fi.load_faces(real_data / "CroppedYale"), np.random.default_rng(0)
    for name in faces.names:
        person = faces.of(name)
        ten = person[random.choice(len(person), 10, replace=False)]
        for some in (person, person[person.subsets == 1], ten):
            check_lights(some.images, some.lights, None)
