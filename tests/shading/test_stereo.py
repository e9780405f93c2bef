import numpy as np
import pytest

import faceillum as fi
from faceillum.core.directions import angle_between, lighting_subsets, yale_lights
from faceillum.shading.heights import integrate

NARROW = yale_lights()[lighting_subsets(yale_lights()) == 1]
WIDE = yale_lights()[lighting_subsets(yale_lights()) <= 4][::3]


def error(images, lights, surface):
    return angle_between(fi.photometric_stereo(images, lights).normals, surface.normals).mean()


@pytest.mark.parametrize("lights", [NARROW, NARROW[[0, 1, 3]], WIDE])
def test_clean_renders_give_the_surface_back_despite_shadows(surface, lights):
    found = fi.photometric_stereo(fi.render(surface, lights), lights)
    assert angle_between(found.normals, surface.normals).mean() < 0.3
    assert np.quantile(np.abs(found.albedo - surface.albedo), 0.95) < 0.001
    assert np.corrcoef(found.height.ravel(), surface.height.ravel())[0, 1] > 0.98


def test_saturation(surface):
    images = np.minimum(2.3 * fi.render(surface, WIDE), 1)
    assert (images == 1).mean() > 0.05
    assert error(images, WIDE, surface) < 0.5


@pytest.mark.parametrize(("lights", "limit"), [(NARROW, 4), (WIDE, 4)])
def test_drift(surface, lights, limit):
    shifts = np.random.default_rng(0).integers(-2, 3, (len(lights), 2))
    shifts -= shifts.mean(0).round().astype(int)
    padded = np.pad(fi.render(surface, lights), ((0,), (4,), (4,)), "edge")
    images = [image[4 + y : 196 + y, 4 + x : 172 + x] for image, (y, x) in zip(padded, shifts)]
    assert error(images, lights, surface) < limit


def test_integration_of_a_closed_form():
    y, x = np.mgrid[0:50, 0:60]
    height = 8 * np.sin(x / 11) * np.cos(y / 9) + 0.3 * y
    assert np.std(integrate(fi.Surface.from_height(height).normals) - height) < 0.05


def test_errors_name_their_cause(surface):
    images = fi.render(surface, NARROW)
    cases = {
        "too few lights": (images[:2], NARROW[:2]),
        "coplanar": (images[:4], fi.direction([-30, -10, 10, 30], 0)),
        "do not match": (images, NARROW[:5]),
        "differ in size": ([images[0, 1:], *images[1:]], NARROW),
        "NaN": (images * np.nan, NARROW),
        "image 6 is all black": ([*images[:6], 0 * images[6]], NARROW),
    }
    for cause, arguments in cases.items():
        with pytest.raises(ValueError, match=cause):
            fi.photometric_stereo(*arguments)
