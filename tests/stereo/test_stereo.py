import numpy as np
import pytest
from scipy import ndimage

import faceillum as fi
from faceillum.core.directions import angle_between, lighting_subsets, unit, yale_lights
from faceillum.stereo import reflectance
from faceillum.stereo.face_priors import is_face
from faceillum.stereo.heights import integrate, integrate_capped

from .scenes import photographs, rig, shape

NARROW = yale_lights()[lighting_subsets(yale_lights()) == 1]
WIDE = yale_lights()[lighting_subsets(yale_lights()) <= 4][::3]
TWELVE = rig(12)


def error(images, lights, truth, mask=None):
    errors = angle_between(fi.photometric_stereo(images, lights, mask).normals, truth.normals)
    return errors.mean() if truth.mask is None else errors[truth.mask].mean()


def painted_ball():
    ball = shape(0)
    colour = np.where(np.arange(96)[:, None, None] < 30, [0.8, 0.6, 0.2], [0.1, 0.2, 0.4])
    return ball, fi.render(ball, TWELVE)[..., None] * colour, colour * ball.mask[..., None]


@pytest.mark.parametrize("lights", [NARROW, NARROW[[0, 1, 3]], WIDE])
def test_clean_renders_give_the_face_back_despite_shadows(surface, lights):
    found = fi.photometric_stereo(fi.render(surface, lights), lights)
    assert angle_between(found.normals, surface.normals).mean() < 0.3
    assert np.quantile(np.abs(found.albedo - surface.albedo), 0.95) < 0.001
    assert np.corrcoef(found.height.ravel(), surface.height.ravel())[0, 1] > 0.98
    assert found.mask is None and found.color_albedo is None


@pytest.mark.parametrize("lights", [TWELVE * np.linspace(0.3, 0.9, 12)[:, None], NARROW, rig(3)])
def test_lamberts_law_is_solved_exactly(lights):
    ball = shape(0)
    images = 0.7 * fi.render(ball, lights)
    lit = (images > 0.15 * images.max(0)).all(0)
    found = fi.photometric_stereo(images, lights)
    assert np.quantile(angle_between(found.normals, ball.normals)[lit], 0.999) < 0.01
    assert np.quantile(np.abs(found.albedo[lit] - 0.7), 0.999) < 1e-4


def test_a_coloured_object_on_black_keeps_its_albedo_and_its_steep_sides():
    ball, images, colour = painted_ball()
    noise = np.random.default_rng(0).normal(0.004, 0.001, images.shape)
    found = fi.photometric_stereo(np.rint(65535 * (images + noise).clip(0)).astype("u2"), TWELVE)
    assert (found.mask != ball.mask).mean() < 0.005
    assert np.quantile(np.abs(found.color_albedo - colour), 0.98) < 0.02
    assert found.albedo.shape == ball.mask.shape and not found.albedo[~found.mask].any()
    assert np.std((found.height - ball.height)[ball.mask & found.mask]) < 0.6


def test_a_dark_marking_is_not_backdrop_but_a_hole_is():
    ball = shape(0)
    images = 0.9 * fi.render(ball, TWELVE) + 0.02 * ~ball.mask
    images[:, 30:40, 40:50] *= 0.06
    images[:, 55:65, 40:50] = 0.02
    mask = fi.photometric_stereo(images, TWELVE).mask
    assert mask[30:40, 40:50].all() and not mask[55:65, 40:50].any()


def test_faces_surfaces_treats_an_object_as_an_object():
    _, images, colour = painted_ball()
    ball = fi.Faces(images[..., 0].astype("f"), np.array(["ball"] * 12), TWELVE)
    assert ball.modelling().all()
    assert np.quantile(np.abs(ball.surfaces()["ball"].albedo - colour[..., 0]), 0.98) < 0.005


def test_only_faces_are_faces(faces):
    frontal = faces[faces.subsets == 1]
    assert all(is_face(frontal.of(name).images, NARROW) for name in faces.names)
    for seed in range(4):
        assert not is_face(fi.render(shape(seed), TWELVE)[:, 20:-20, 20:-20], TWELVE)


@pytest.mark.parametrize(
    ("materials", "lights", "limit"),
    [
        (["plastic"], TWELVE, 2.5),
        (["clay"], TWELVE, 4),
        (["dark"], rig(6), 4),
        (["metal"], rig(40), 8),
        (["satin", "metal", "matte"], rig(40), 5),
    ],
)
def test_gloss_shadows_and_interreflection(materials, lights, limit):
    images, truth = photographs(5, materials, lights)  # a shape that had no part in tuning
    plain = np.tensordot(images, np.linalg.pinv(lights), (0, 1))[truth.mask]
    found = error(images, lights, truth, truth.mask)
    assert found < min(limit, 0.6 * angle_between(plain, truth.normals[truth.mask]).mean())


def test_a_cast_shadows_edge_does_not_blow_up_the_albedo():
    lights = unit(rig(12, 30) + [0, 0.35, 0])
    images = 0.5 * fi.render(shape(0), lights)
    images[:, 60:66] *= np.clip(1 - 3 * lights[:, 1], 0, 1)[:, None, None]  # under an overhang
    assert fi.photometric_stereo(images, lights).albedo.max() < 0.75


def test_highlights_stay_out_of_the_colour():
    ball = shape(0)
    halfways = np.tensordot(unit(TWELVE + [0, 0, 1]), ball.normals, (1, 2))[..., None]
    images = fi.render(ball, TWELVE)[..., None] * ([0.5, 0.1, 0.1] + 0.4 * halfways.clip(0) ** 150)
    found = fi.photometric_stereo(images, TWELVE).color_albedo[ball.mask]
    assert np.quantile(np.abs(found - [0.5, 0.1, 0.1]), 0.99) < 0.03


def test_uneven_lamps_and_a_bad_frame():
    images, truth = photographs(0, ["matte"], TWELVE, calibration=0)
    images *= np.random.default_rng(0).uniform(0.6, 1.4, (12, 1, 1))
    images[4] = images[9]
    assert error(images, TWELVE, truth) < 1.5


def test_saturation(surface):
    images = np.minimum(2.3 * fi.render(surface, WIDE), 1)
    assert (images == 1).mean() > 0.05
    assert error(images, WIDE, surface) < 0.5


@pytest.mark.parametrize("lights", [NARROW, WIDE])
def test_drift(surface, lights):
    shifts = np.random.default_rng(0).integers(-2, 3, (len(lights), 2))
    shifts -= shifts.mean(0).round().astype(int)
    padded = np.pad(fi.render(surface, lights), ((0,), (4,), (4,)), "edge")
    images = [image[4 + y : 196 + y, 4 + x : 172 + x] for image, (y, x) in zip(padded, shifts)]
    assert error(images, lights, surface) < 4


def test_drift_of_a_large_textured_object():
    random = np.random.default_rng(0)
    ball = shape(0).resized((300, 300))
    ball.albedo *= 0.5 + ndimage.gaussian_filter(random.normal(size=(300, 300)), 3)
    shifts = np.repeat(random.integers(-3, 4, (6, 2)), 2, axis=0) * np.tile([[1], [-1]], (6, 1))
    images = [np.roll(*pair, (0, 1)) for pair in zip(fi.render(ball, TWELVE), shifts)]
    assert error(images, TWELVE, ball) < 0.5


@pytest.mark.parametrize("size", [(1, 7), (5, 5), (2, 40)])
def test_tiny_and_flat_objects(size):
    images = [np.full(size, 0.5 * light @ unit([0.2, 0, 1])) for light in TWELVE]
    assert np.abs(fi.photometric_stereo(images, TWELVE).normals - unit([0.2, 0, 1])).max() < 0.01


def test_the_models_derivatives_against_differences():
    random = np.random.default_rng(0)
    low, high = [-0.3, -0.3, 0.8, 0.1, 2, 0, 0, 0], [0.3, 0.3, 1, 0.9, 4, 0.1, 1, 0.3]
    states = random.uniform(low, high, (70, 8)).T
    light = fi.direction(35, 20).astype("f")
    rows = reflectance.linearise(states, light[None])[0]
    for row, nudge in zip(rows[:8], 1e-3 * np.eye(8)[..., None]):
        after, before = (
            reflectance.predict(states + sign * nudge, light[None]) for sign in (1, -1)
        )
        assert np.quantile(np.abs((after - before) / 2e-3 - row), 0.95) < 2e-3


def test_integration_of_a_closed_form():
    y, x = np.mgrid[0:50, 0:60]
    height = 8 * np.sin(x / 11) * np.cos(y / 9) + 0.3 * y
    normals = fi.Surface.from_height(height).normals
    assert np.std(integrate(normals, np.ones(height.shape, bool)) - height) < 0.05
    assert np.std(integrate_capped(normals, 2.5) - height) < 0.05


def test_integration_inside_a_winding_mask_and_on_islands():
    y, x = np.mgrid[0:201, 0:150]
    height = 20 * np.sin(x / 31) * np.cos(y / 23) + 4 * x
    mask = (y % 20 < 17) | np.where(y // 20 % 2, x < 10, x > 140)
    mask[97:100] = False
    normals = fi.Surface.from_height(height).normals
    normals[~mask] = [0, 1, 0]
    found, (parts, count) = integrate(normals, mask), ndimage.label(mask)
    assert count == 2 and not found[~mask].any()
    for part in (parts == 1, parts == 2):
        assert np.std((found - height)[part]) < 0.3 and found[part].min() == 0


def test_a_ring_of_grazing_normals_raises_no_wall():
    y, x = np.mgrid[30:-31:-1, -30:31]
    outward, radius = unit(np.dstack([x, y, 1e-6 + 0 * x])), np.hypot(x, y)
    normals = np.where((np.abs(radius - 20) < 1.5)[..., None], outward, [0, 0, 1])
    assert integrate(normals, radius >= 0).max() < 3


def test_errors_name_their_cause(surface):
    images = fi.render(surface, NARROW)
    cases = {
        "too few lights": (images[:2], NARROW[:2]),
        "coplanar": (images[:4], fi.direction([-30, -10, 10, 30], 0)),
        "do not match": (images, NARROW[:5]),
        "differ in size": ([images[0, 1:], *images[1:]], NARROW),
        "NaN": (images * np.nan, NARROW),
        "image 6 is all black": ([*images[:6], 0 * images[6]], NARROW),
        "mask's size": (images, NARROW, images[0, 1:]),
        "mask is empty": (images, NARROW, 0 * images[0]),
        "lights_from_face": (images, None),
        "expected a stack": (images[0], NARROW),
    }
    for cause, arguments in cases.items():
        with pytest.raises(ValueError, match=cause):
            fi.photometric_stereo(*arguments)


@pytest.mark.slow
def test_the_measured_figures(benchmark_tables):
    table = benchmark_tables("capture")
    errors = table("objects", index_col=0)["photometric_stereo"]
    assert errors["DiLiGenT cat"] < 4.15 and errors["grey ball"] < 3.5
    assert table("withheld", index_col=0).normals["mean"] < 6.5
    warned = table("wrong_lights", index_col=0).drop(columns="data")
    assert not warned.loc["none"].any()
    refused = table("true_lights", index_col=0)
    assert refused.subsets.sum() >= 1000 and (refused["refused (%)"] < 2).all()
    assert (warned[["DiLiGenT/catPNG", "CroppedYale/yaleB01"]].iloc[1:] >= 9).all(axis=None)
