import numpy as np
import pytest
from scipy import sparse

import faceillum as fi
from faceillum.aligned import room_light, splicing
from faceillum.core import FACE_SHAPE, angle_between, blur, resize


@pytest.fixture(scope="module")
def side_lit(faces):
    return faces.images[faces.nearest(fi.direction(60, 20))[0]]


def test_it_approaches_the_frontal_photograph(faces):
    person = faces.of(faces.names[0])
    frontal = person.images[person.nearest()[0]].ravel()
    for image in person.images[person.subsets == 4][::3]:
        before = np.corrcoef(image.ravel(), frontal)[0, 1]
        after = np.corrcoef(fi.compensate(image, aligned=True).ravel(), frontal)[0, 1]
        assert after > max(0.45, before + 0.1)


@pytest.mark.parametrize("shape", [(32, 32), (192, 168, 3), (607, 531)])
def test_it_keeps_the_shape_and_the_input(side_lit, shape):
    image = resize(side_lit, shape)
    image = np.dstack([image] * 3) if len(shape) == 3 else image
    copy = image.copy()
    result = fi.compensate(image, aligned=True)
    assert result.shape == shape and result.dtype == np.float32
    assert 0 <= result.min() <= result.max() <= 1
    np.testing.assert_array_equal(image, copy)


def test_a_side_lit_face_stays_that_person(faces):
    known, probes = faces[faces.nearest()], faces[faces.subsets == 4][1::2]
    gallery, results = ([fi.compensate(one, True) for one in x.images] for x in (known, probes))
    assert fi.Recognizer().fit(gallery, known.people).score(results, probes.people) > 0.95


def test_a_lifted_shadow_has_the_skins_colour(side_lit):
    skin = np.array([1, 0.75, 0.6])
    result = fi.compensate(side_lit[..., None] * skin, aligned=True)
    assert angle_between(result[90:120, 120:150].mean((0, 1)), skin) < 0.5


def test_strength_is_the_share_of_the_change(side_lit):
    none, half, full = (fi.compensate(side_lit, True, strength=s) for s in (0, 0.5, 1))
    np.testing.assert_array_equal(none, side_lit)
    np.testing.assert_allclose(half, (none + full) / 2, atol=1e-6)
    for strength in (-1, 2, np.nan, "1"):
        with pytest.raises(ValueError, match="strength"):
            fi.compensate(side_lit, True, strength=strength)


def test_flat_and_diffusely_lit_images_are_left_alone(faces):
    person = faces.of(faces.names[1])
    for image in (np.full((96, 84), 0.5), room_light(person.images, person.lights)):
        np.testing.assert_allclose(fi.compensate(image, aligned=True), image, atol=0.02)


def test_a_lifted_shadow_is_not_speckled(side_lit):
    noise = np.random.default_rng(0).normal(0, 1 / 255, side_lit.shape)
    clean, noisy = (fi.compensate(abs(side_lit + one), aligned=True) for one in (0, noise))
    speckle = np.diff(noisy - clean)[90:150, 125:160]
    assert speckle.std() < 0.025 * clean.mean()


def test_a_black_shadow_leaves_no_stain(faces):
    person = faces.of(faces.names[0])
    image = person.images[person.nearest(fi.direction(-50, 0))[0]]
    cheek = np.s_[85:110, 35:55]  # in the nose's shadow
    result = fi.compensate(image, aligned=True)
    assert image[cheek].mean() < 0.1 * image[:, ::-1][cheek].mean()
    assert result[cheek].mean() == pytest.approx(result[:, ::-1][cheek].mean(), rel=0.15)


def test_a_half_that_holds_only_noise_gets_an_eye_and_no_grain(faces):
    image = faces.images[faces.nearest(fi.direction(95, 0))[0]]
    result = fi.compensate(image, aligned=True)
    eyes, cheek = result[25:65], result[90:130, 125:160]
    assert np.corrcoef(eyes[:, :64].ravel(), eyes[:, :-65:-1].ravel())[0, 1] > 0.8
    assert (cheek - blur(cheek, 1)).std() < 0.015 * cheek.mean()


def test_blended_slopes_against_least_squares():
    random = np.random.default_rng(0)
    images, shares = random.random((2, 2, *FACE_SHAPE))
    coarse, (rows, columns) = random.random(FACE_SHAPE), map(np.eye, FACE_SHAPE)
    equations = [
        sparse.kron(np.diff(rows, axis=0), sparse.eye(len(columns)), "csr"),
        sparse.kron(sparse.eye(len(rows)), np.diff(columns, axis=0), "csr"),
        sparse.eye(coarse.size) / splicing._REACH,
    ]
    down = (shares[:, 1:] * np.diff(images, axis=1)).sum(0)
    across = (shares[:, :, 1:] * np.diff(images, axis=2)).sum(0)
    wanted = np.concatenate([down, across, coarse / splicing._REACH], axis=None)
    matrix = sparse.vstack(equations)
    slow = sparse.linalg.lsqr(matrix, wanted, atol=1e-9, btol=1e-9)[0]
    np.testing.assert_allclose(
        splicing.blend_slopes(images, shares, coarse).ravel(), slow, atol=1e-4
    )
