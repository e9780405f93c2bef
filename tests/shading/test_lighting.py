import numpy as np
import pytest

import faceillum as fi
from faceillum.core import FRONTAL, angle_between
from faceillum.shading import probe_directions
from faceillum.shading.lighting import LUMA, as_lighting, illuminate


def test_a_facing_surface_has_shading_one_whatever_the_fill():
    flat = fi.Surface.from_height(np.zeros((4, 4)))
    for ambient in (0, 0.15, 3):
        lighting = as_lighting(FRONTAL, ambient, softness=0)
        assert np.allclose(illuminate(flat, lighting) + lighting.fill, 1)
        assert np.allclose(lighting.fill, ambient * lighting.colours[0])


def test_coloured_lamps_add_as_renders_do(surface):
    lights, colours = fi.direction([40, -70], [10, 30]), np.array([[1, 0.5, 0.2], [0, 0.3, 0.9]])
    lighting = as_lighting(list(map(fi.Lamp, lights, colours)), ambient=0, softness=0)
    expected = np.einsum("khw,kc->hwc", fi.render(surface, lights), colours)
    assert np.allclose(illuminate(surface, lighting), expected, atol=1e-5)


@pytest.mark.parametrize("light", [fi.direction(30, 10), [0, 1, 0], [0, 0, -1]])
def test_a_soft_lamp_fills_its_disc_and_keeps_its_strength(light):
    directions, colours = as_lighting(light, ambient=0, softness=20).rays()
    assert 15 < angle_between(directions, light).max() <= 20
    assert angle_between(directions.mean(0), light) < 2
    assert np.allclose(colours.sum(0), 1)


def test_softness_widens_a_cast_shadows_edge():
    wall = fi.Surface.from_height(np.where(np.arange(100) < 10, 30.0, 0) * np.ones((100, 1)))

    def penumbra(softness):
        row = illuminate(wall, as_lighting(fi.direction(45, 0), 0, softness))[50, 12:, 0]
        return np.sum((row > 0.1 * row[-1]) & (row < 0.9 * row[-1]))

    assert penumbra(0) == 0 < penumbra(5) < penumbra(15)


def test_a_highlight_lies_where_the_normal_is_halfway():
    y, x = np.mgrid[-40:41, -40:41]
    ball = fi.Surface.from_height(np.sqrt(np.maximum(45**2 - x**2 - y**2, 0)))
    lighting = as_lighting(fi.direction(40, 0), 0, 0)
    shine = (illuminate(ball, lighting, sheen=1) - illuminate(ball, lighting))[..., 0]
    brightest = ball.normals.reshape(-1, 3)[shine.argmax()]
    assert angle_between(brightest, fi.direction(20, 0)) < 3


def test_a_probe_shades_as_the_sum_of_its_pixels_does():
    toward = probe_directions(48)
    probe = 0.1 + 30 * np.exp(60 * (toward @ fi.direction(50, 25) - 1))[..., None] * [1, 0.7, 0.4]
    normals = fi.direction(*np.random.default_rng(0).uniform(-80, 80, (2, 50)))
    power = (probe * np.sqrt(1 - toward[..., 1:2] ** 2)).reshape(-1, 3)
    exact = np.maximum(normals @ toward.reshape(-1, 3).T, 0) @ power
    lighting = as_lighting(probe)
    ours = np.maximum(normals @ lighting.directions.T, 0) @ lighting.colours
    assert np.allclose(ours, exact * ours.sum() / exact.sum(), atol=0.04)
    assert 0.9 < (ours @ LUMA).max() < 1.05
    assert np.allclose(as_lighting(1e6 * probe).colours, lighting.colours)


def test_a_probe_with_all_its_light_behind_is_not_amplified_without_end():
    probe = np.zeros((16, 32, 3))
    probe[8, 0] = 1000
    assert as_lighting(probe).colours.sum(0) == pytest.approx([4, 4, 4], rel=0.1)


@pytest.mark.parametrize(
    ("light", "reason"),
    [
        ((40, 20), "direction"),
        ((40, 20, 0), "from degrees"),
        ((0, 0, 0), "length zero"),
        ((0, np.nan, 1), "NaN"),
        ([], "vectors"),
        ("sunset.hdr", "read_probe"),
        (None, "must be"),
        (np.ones((8, 8, 3)), "twice as wide"),
        (np.zeros((8, 16, 3)), "all black"),
        (np.ones((5001, 3)), "5000 lamps"),
        (fi.Lamp(FRONTAL, "red"), "colour"),
        (fi.Lamp(FRONTAL, (255, 128, 0)), "colour"),
    ],
)
def test_bad_lights_are_refused(light, reason):
    with pytest.raises(ValueError, match=reason):
        as_lighting(light)
