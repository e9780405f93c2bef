import numpy as np
import pytest
from scipy.ndimage import map_coordinates

import faceillum as fi
from faceillum.core.directions import (
    angle_between,
    hemisphere,
    lighting_subsets,
    sphere,
    yale_lights,
)
from faceillum.shading.harmonics import spherical_harmonics
from faceillum.shading.rendering import ray_products, render_sums


def march(surface, light):
    """The oracle: walk from every pixel toward the light."""
    rows, columns = np.indices(surface.height.shape)
    step = light / np.abs(light[:2]).max()
    lit = np.ones(rows.shape, bool)
    for distance in range(1, max(rows.shape)):
        places = [rows - distance * step[1], columns + distance * step[0]]
        lit &= (
            map_coordinates(surface.height, places, order=1, cval=-1e9)
            <= surface.height + distance * step[2] + 0.2
        )
    return np.maximum(surface.albedo * (surface.normals @ light), 0) * lit


def test_direction_conventions():
    np.testing.assert_allclose(
        fi.direction([0, 90, 0], [0, 0, 90]), [[0, 0, 1], [-1, 0, 0], [0, 1, 0]], atol=1e-12
    )
    pairs = np.random.default_rng(0).uniform([-179, -89], [179, 89], (50, 2)).T
    np.testing.assert_allclose(fi.angles(3 * fi.direction(*pairs)), pairs)


def test_yale_subsets():
    assert np.bincount(lighting_subsets(yale_lights())).tolist() == [0, 7, 12, 12, 14, 19]


def test_attached_shadows_are_equation_1(surface):
    lights = 1.7 * sphere(150)
    expected = np.maximum(np.einsum("hw,hwc,kc->khw", surface.albedo, surface.normals, lights), 0)
    np.testing.assert_allclose(fi.render(surface, lights, cast_shadows=False), expected, atol=1e-5)


def test_cast_shadows_agree_with_a_ray_marcher_on_the_whole_sphere(surface):
    small = surface.resized((96, 84))
    lights = np.vstack([sphere(40), fi.direction([45, -45, 90, 0], [0, 35.26439, 0, -90])])
    differing = [
        np.mean(np.abs(image - march(small, light)) > 1e-4)
        for image, light in zip(fi.render(small, lights), lights)
    ]
    assert max(differing) < 0.02 and np.mean(differing) < 0.004


@pytest.mark.parametrize(
    ("turns", "light"), [*enumerate([(-1, 0, 0.5), (0, -1, 0.5), (1, 0, 0.5), (0, 1, 0.5)])]
)
def test_a_wall_casts_a_shadow_of_height_over_slope(turns, light):
    height = np.zeros((40, 40))
    height[:, 5] = 10
    flat = fi.Surface(np.ones((40, 40)), np.zeros((40, 40, 3)) + [0, 0, 1], np.rot90(height, turns))
    row = np.rot90(fi.render(flat, light)[0], -turns)[20]
    assert np.flatnonzero(row == 0).tolist() == list(range(6, 25))


def test_axis_lights_and_no_light(surface):
    front, back, none = fi.render(surface, [[0, 0, 1], [0, 0, -1], [0, 0, 0]])
    np.testing.assert_allclose(front, surface.albedo * surface.normals[..., 2], atol=1e-6)
    assert not back.any() and not none.any()


def test_streamed_sums_and_products_equal_those_of_the_images(surface):
    lights, weights = hemisphere(130), np.random.default_rng(0).normal(size=(3, 130))
    images = fi.render(surface, lights)
    np.testing.assert_allclose(
        render_sums(surface, lights, weights), np.tensordot(weights, images, 1), atol=1e-4
    )
    rows = images.reshape(130, -1).astype(float)
    expected = rows @ rows[:2].T / np.linalg.norm(rows, axis=1, keepdims=True)
    np.testing.assert_allclose(
        ray_products(surface, lights, images[:2]), expected, rtol=1e-4, atol=1e-4
    )


def test_harmonics_are_orthonormal():
    values = spherical_harmonics(sphere())
    np.testing.assert_allclose(values @ values.T * 4 * np.pi / 4098, np.eye(9), atol=1e-3)


def test_traced_harmonic_images_equal_the_closed_form_on_a_convex_shape():
    y, x = np.mgrid[-20:21, -20:21]
    dome = fi.Surface.from_height(np.sqrt(40**2 - x**2 - y**2))
    np.testing.assert_allclose(
        fi.harmonic_images(dome), fi.harmonic_images(dome, cast_shadows=False), atol=0.01
    )


def test_the_head_is_as_deep_as_a_face(surface):
    nose, eye, edge = surface.height[95, 83], surface.height[44, 34], surface.height[95, 2]
    assert 0.25 < (nose - eye) / 98 < 0.6 and nose - edge > 50
    assert angle_between(surface.normals[95, 2], [-1, 0, 0]) < 60


def test_bad_surfaces_and_lights_are_named(surface):
    with pytest.raises(ValueError, match="sizes"):
        fi.Surface(surface.albedo[1:], surface.normals, surface.height)
    with pytest.raises(ValueError, match="height holds NaN"):
        fi.Surface(surface.albedo, surface.normals, surface.height * np.nan)
    with pytest.raises(ValueError, match="NaN"):
        fi.render(surface, [np.nan, 0, 1])
    with pytest.raises(ValueError, match="vectors"):
        fi.render(surface, [30, 10])
