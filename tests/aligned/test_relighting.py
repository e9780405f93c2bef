import numpy as np
import pytest
from fit_relighting import average_faces, save

import faceillum as fi
from faceillum.aligned.learned import read_coefficients
from faceillum.aligned.relighting import unpack
from faceillum.core import FRONTAL, angle_between, resize


def correlation(first, second):
    return np.corrcoef(first.ravel(), second.ravel())[0, 1]


@pytest.fixture(scope="module")
def person(faces):
    return faces.of(faces.names[0])


def under(person, light):
    return person.images[person.nearest(light)[0]]


@pytest.mark.parametrize("light", fi.direction([50, -70, 0], [0, 0, 45]))
def test_a_frontal_face_comes_to_resemble_its_photograph_in_that_light(person, light):
    frontal, truth = under(person, FRONTAL), under(person, light)
    relit = fi.relight(frontal, light, aligned=True, ambient=0)
    assert correlation(relit, truth) > max(0.7, correlation(frontal, truth) + 0.15)


def test_a_light_between_the_measured_ones_is_read_back(person):
    light = fi.direction(42, -8)
    relit = fi.relight(under(person, FRONTAL), light, aligned=True, ambient=0)
    assert angle_between(fi.estimate_light(relit, aligned=True), light) < 10


def test_a_side_lit_face_loses_its_old_light(person):
    light = fi.direction(-50, 0)
    relit = fi.relight(under(person, fi.direction(50, 0)), light, aligned=True, ambient=0)
    assert correlation(relit, under(person, light)) > 0.7


def test_size_colour_and_strength_are_kept(person):
    face = resize(under(person, FRONTAL), (64, 50))[..., None] * np.float32([0.9, 0.6, 0.5])
    light = fi.direction(40, 0)
    full, half, none = (fi.relight(face, light, True, strength=share) for share in (1, 0.5, 0))
    assert full.shape == face.shape and full.dtype == np.float32 and full.max() <= 1
    assert np.allclose(full[..., 1], full[..., 0] * 2 / 3, atol=1e-4)
    assert np.array_equal(none, face) and np.allclose(half, (full + face) / 2, atol=1e-6)


def test_averages_survive_saving(faces, tmp_path):
    averages = average_faces(faces.of(*faces.names[:2]))
    save(averages, tmp_path / "averages.npz")
    assert np.allclose(unpack(read_coefficients(tmp_path / "averages.npz")), averages, atol=0.02)
    with pytest.raises(ValueError, match="64 lights"):
        average_faces(faces[faces.subsets == 1])
