import numpy as np
import pytest

import faceillum as fi
from faceillum.brunelli.asymmetry import horizontal_edges
from faceillum.brunelli.compensation import band_map
from faceillum.brunelli.hyperbf import HyperBF, field_responses, light_grid, typical_diffuse
from faceillum.brunelli.templates import similarity_map
from faceillum.core.crop import LANDMARKS
from faceillum.core.filters import local_contrast
from faceillum.data.synthetic import portrait


def slow_similarity(image, template, y, x, deformable):
    """Eqs. 19 and 20, pixel by pixel."""
    window = image[y : y + len(template), x : x + template.shape[1]]
    padded = np.pad((image - window.mean()) / window.std(), 1, "edge")
    terms = []
    for (row, column), wanted in np.ndenumerate((template - template.mean()) / template.std()):
        offsets = [(1, 1), (0, 1), (2, 1), (1, 0), (1, 2)][: 5 if deformable else 1]
        seen = min(
            (padded[y + row + dy, x + column + dx] for dy, dx in offsets),
            key=lambda value: abs(value - wanted),
        )
        terms.append(1 - abs(seen - wanted) / (abs(seen) + abs(wanted)))
    return np.mean(terms)


@pytest.mark.parametrize("deformable", [False, True])
def test_l1_similarity_against_loops(deformable):
    image, template = (np.random.default_rng(0).random(shape) for shape in ((11, 13), (5, 6)))
    slow = [
        [slow_similarity(image, template, y, x, deformable) for x in range(8)] for y in range(7)
    ]
    np.testing.assert_allclose(similarity_map(image, template, deformable), slow, atol=1e-4)


def test_l1_similarity_is_one_for_a_copy_and_zero_for_a_negative():
    pattern = np.random.default_rng(1).random((8, 8))
    assert similarity_map(3 * pattern + 1, pattern).item() == pytest.approx(1, abs=1e-3)
    assert similarity_map(-pattern, pattern).item() == pytest.approx(0, abs=1e-3)


def test_local_contrast_is_bounded_and_ignores_exposure(faces):
    contrast = local_contrast(faces.images[40], 4)
    assert contrast.min() >= 0 and contrast.max() < 2
    np.testing.assert_allclose(local_contrast(0.2 * faces.images[40], 4), contrast, atol=1e-4)
    np.testing.assert_allclose(local_contrast(np.full((9, 9), 0.4, np.float32), 2), 1, atol=1e-5)


def test_hyperbf_fits_a_gaussian():
    inputs = np.random.default_rng(0).random((200, 4))
    targets = 30 * np.exp(-((inputs - 0.4) ** 2) @ [4, 1, 2, 0.5])
    assert (
        np.abs(
            HyperBF(2).fit(inputs[:150], targets[:150]).predict(inputs[150:]) - targets[150:]
        ).max()
        < 0.5
    )


def test_the_papers_light_and_compensation_work_on_someone_else(faces):
    assert (len(light_grid()), len(light_grid(10))) == (625, 169)
    np.testing.assert_allclose(
        field_responses(faces.images[:3]), field_responses(faces.images[:3] / 5), atol=1e-6
    )
    method, other = (
        fi.BrunelliCompensator(typical_diffuse(faces.of(*faces.names[:3]))),
        faces.of(faces.names[5]),
    )
    probes, frontal = other[other.subsets == 3], other.images[other.nearest()[0]].ravel()
    azimuths = fi.angles(method.light.predict(probes.images))[0]
    assert np.abs(azimuths - fi.angles(probes.lights)[0]).mean() < 8
    before, after = (
        [np.corrcoef(image.ravel(), frontal)[0, 1] for image in images]
        for images in (probes.images, map(method.compensate, probes.images))
    )
    assert np.mean(after) > np.mean(before) + 0.05


def test_bands_bring_nose_and_mouth_together():
    own, other = LANDMARKS.copy(), LANDMARKS.copy()
    own[2:, 1], other[2:, 1] = (110, 150), (118, 146)
    assert band_map(own, other)[[0, 30, 110, 150, 191], 7].tolist() == [
        [7, 0],
        [7, 30],
        [7, 118],
        [7, 146],
        [7, 191],
    ]


def test_only_horizontal_edges_count():
    ramp = np.tile(np.arange(9, dtype=np.float32), (9, 1))
    assert not horizontal_edges(ramp).any() and horizontal_edges(ramp.T.copy())[4, 4] == 1


def test_templates_find_the_features_of_a_photograph_and_of_a_moved_crop(photo, faces):
    found = fi.Aligner().locate(photo)
    assert np.abs(found[:2] - [[143.5, 101], [186.5, 103.5]]).max() < 3  # model-labelled
    assert found[0, 1] < found[2, 1] < found[3, 1]
    aligner, crop = fi.Aligner(), faces.images[0]
    assert aligner.fit(faces.of(*faces.names[1:])) is aligner
    moved = aligner.features(np.roll(crop, (4, -6), (0, 1))) - aligner.features(crop)
    assert np.abs(moved - [-6, 4]).max() < 1.5


@pytest.mark.parametrize("yaw", [0, 15, 30, 45])
def test_the_band_holds_both_lids_at_any_yaw(yaw):
    band = fi.eye_asymmetry(portrait(1, yaw)).band
    eye_row = LANDMARKS[0, 1] / 2  # the strip is at half the crop's scale, and the lids 7 from it
    assert band.start < eye_row - 7 and eye_row + 7 < band.stop - 1


def test_asymmetry_is_monotonic_in_yaw():
    curves = [
        [fi.eye_asymmetry(portrait(seed, yaw)).value for yaw in range(-45, 46, 15)]
        for seed in (6, 7, 8)
    ]
    assert (np.diff(np.mean(curves, axis=0)) < 0).all()
