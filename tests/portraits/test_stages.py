"""Decompose, shade and composite one at a time, and the layers that come of them."""

import json

import cv2
import numpy as np
import pytest
import trimesh
from scipy.ndimage import map_coordinates
from scipy.optimize import nnls

import faceillum as fi
from faceillum.core import FRONTAL, angle_between, resize
from faceillum.core.colour import to_linear
from faceillum.core.warps import apply
from faceillum.data import portrait
from faceillum.portraits import composite, decompose, shade
from faceillum.portraits.relighting.compensating import MODELLING
from faceillum.portraits.relighting.compositing import GRAIN, paint
from faceillum.portraits.relighting.first_guess import cone_rays, fit_cone
from faceillum.portraits.relighting.head_maps import COARSE, FINE, head_maps
from faceillum.portraits.relighting.tones import BLACK, WHITE, to_light, to_tones
from faceillum.shading.heads import head_model

LEFT = fi.direction(55, 15)


@pytest.fixture(scope="module")
def side_lit():
    return fi.find_portraits(portrait(1, 15, LEFT, roll=25, ambient=0.2))[0]


def on_head(photo):
    return (abs(photo - photo[0, 0]) > 0.01).any(-1)


def test_the_stages_make_up_relight_and_compensate(side_lit):
    parts, photo = decompose(side_lit), side_lit.photo
    assert np.array_equal(composite(photo, parts, shade(parts, FRONTAL)), side_lit.relight(FRONTAL))
    face = tuple(np.rint(side_lit.landmarks[[4, 50, 280, 151]]).astype(int).T[::-1])
    filled = composite(photo, parts, parts.frontal, 1 - MODELLING)
    assert np.allclose(filled[face], side_lit.compensate()[face], atol=1e-3)
    for wrong in (parts.matte, -parts.frontal, np.nan * parts.frontal, parts.frontal[:9]):
        with pytest.raises(ValueError, match="square RGB"):
            composite(photo, parts, wrong)


def test_shading_is_linear_in_the_light(side_lit):
    parts, lamps = decompose(side_lit), fi.direction([40, -70], 10)
    apart = [shade(parts, lamp, ambient=0, softness=0) for lamp in lamps]
    assert np.allclose(shade(parts, lamps, ambient=0, softness=0), sum(apart), atol=1e-4)


def test_the_cones_fit_against_an_exact_solver():
    head, random = head_maps(head_model().mean, np.eye(3)), np.random.default_rng(0)
    rays, weights = cone_rays(head), resize(head.bare, (COARSE, COARSE)).reshape(1, -1)
    weights /= weights.sum()
    for lamp in (3, 20, 35):
        seen = (rays[lamp] + 0.1) * random.lognormal(0, 0.1, weights.shape)
        exact = nnls((rays * weights**0.5).T, (seen * weights**0.5)[0])[0] @ rays
        assert np.sqrt(np.vdot(weights, (fit_cone(rays, seen, weights) - exact) ** 2)) < 0.04


def test_the_compiled_pass_against_numpy(side_lit):
    random, ones = np.random.default_rng(0), np.ones((FINE, FINE), np.float32)
    gain = resize(random.uniform(0.3, 1.5, (20, 20, 3)).astype(np.float32), ones.shape)
    parts = decompose(side_lit)._replace(matte=ones, reach=ones, shading=1 + 0 * gain)
    image = 0.6 * random.random(side_lit.photo.shape, np.float32)
    x, y = apply(parts.frame.matrix(FINE), np.dstack(np.indices(image.shape[:2])[::-1])).T
    enlarged = np.dstack([map_coordinates(one, [y.T, x.T], order=1) for one in cv2.split(gain)])
    light = to_light(image)
    detail = light - cv2.GaussianBlur(light, (5, 5), 0)
    noise = detail / (1 + (detail / (GRAIN * WHITE)) ** 2)
    expected = to_tones(
        np.float32(light * enlarged + (BLACK - noise) * np.maximum(enlarged - 1, 0))
    )
    paint(image, parts, gain, 1)
    within = (np.minimum(x, y) > 20) & (np.maximum(x, y) < FINE - 20)
    assert abs(image - expected)[within.T].max() < 2e-3


@pytest.mark.parametrize("kind", [np.uint8, np.float32])
def test_a_lifted_shadow_keeps_a_mole_and_shows_no_more_grain(side_lit, kind):
    ones = np.ones((FINE, FINE), np.float32)
    parts = decompose(side_lit)._replace(matte=ones, reach=ones, shading=np.dstack([ones] * 3))
    shadow = np.random.default_rng(0).normal(30, 2, side_lit.photo.shape).round()
    shadow[148:153, 138:143] = 10
    photo = np.uint8(shadow) if kind == np.uint8 else np.float32(shadow / 255)
    paint(lifted := photo.copy(), parts, 12 * parts.shading, 1)
    skin = np.s_[160:200, 120:160]
    assert lifted[skin].mean() > 3 * photo[skin].mean()
    assert lifted[skin].std() < 1.2 * photo[skin].std()
    assert lifted[150, 140].mean() < 0.7 * lifted[skin].mean()


def test_the_tone_curve_reverses():
    values = np.arange(256, dtype=np.uint8)[None]
    assert np.allclose(to_tones(to_light(values)), values / 255, atol=1e-5)


def test_layers_are_in_register_with_the_photograph(side_lit):
    layers, photo = side_lit.layers(), side_lit.photo
    assert {layer.shape[:2] for layer in layers} == {photo.shape[:2]}
    assert np.allclose(layers.albedo * layers.shading, to_linear(photo), atol=1e-5)
    person, found = on_head(photo), layers.matte > 0.5
    assert (person & found).sum() / (person | found).sum() > 0.95
    assert np.allclose(np.linalg.norm(layers.normals, axis=-1), 1, atol=1e-4)
    nose = np.unravel_index(layers.depth.argmax(), layers.depth.shape)[::-1]
    assert np.linalg.norm(nose - side_lit.landmarks[4]) < 10
    skin = np.rint(side_lit.landmarks[[50, 280, 151, 117, 346, 187, 411, 199]]).astype(int).T[::-1]
    assert np.std(np.log(layers.albedo[*skin, 1])) < 0.35 * np.std(
        np.log(to_linear(photo)[*skin, 1])
    )
    assert np.corrcoef(layers.normals[*skin] @ LEFT, layers.shading[*skin, 1])[0, 1] > 0.85


def test_the_matte_has_hair_and_a_soft_edge(photo):
    face = fi.find_portraits(resize(photo, (900, 1020)))[0]
    matte = face.layers().matte
    assert matte[110, 490] > 0.9 and matte[800, 450] > 0.9 and matte[200, 100] == 0
    assert 0.005 < np.mean((matte > 0.05) & (matte < 0.95)) < 0.1


def test_an_export_holds_the_layers_and_a_textured_head(side_lit, tmp_path):
    files, layers = side_lit.export(tmp_path / "new"), side_lit.layers()
    assert sorted(files) == sorted((tmp_path / "new").iterdir())
    ranges = json.loads((tmp_path / "new" / "layers.json").read_text())
    for name, layer in layers._asdict().items():
        levels = fi.read_image(tmp_path / "new" / f"{name}.png", color=layer.ndim == 3)
        low, high = ranges[name]["low"], ranges[name]["high"]
        assert np.allclose(low + (high - low) * levels, layer, atol=(high - low) / 30000)

    head = trimesh.load_mesh(tmp_path / "new" / "head.glb", process=False)
    assert head.visual.material.metallicFactor == 0
    tip = head.vertices[:, 2].argmax()
    x, y = np.rint(head.vertices[tip, :2] * [1, -1] + [139.5, 159.5]).astype(int)
    assert abs(head.vertices[tip, 2] - layers.depth[y, x]) < 3
    colour = trimesh.visual.uv_to_color(
        head.visual.uv[[tip]], head.visual.material.baseColorTexture
    )
    assert angle_between(to_linear(colour[None, :, :3])[0, 0], layers.albedo[y, x]) < 3


def test_the_windows_surface_and_albedo(side_lit):
    assert side_lit.albedo.shape == (192, 192, 3) and side_lit.albedo[0, 0].min() > 0.99
    assert side_lit.surface.mask[96, 96] and side_lit.surface.height.min() == 0
