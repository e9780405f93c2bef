"""Quick scores of the shipped coefficients on real photographs. docs/data.md says whom each saw.

The settings were chosen on other people than those scored here.
"""

import numpy as np
import pytest
from skimage.metrics import structural_similarity

import faceillum as fi
from faceillum.core import angle_between

pytestmark = pytest.mark.ci


@pytest.fixture(scope="module")
def yale(real_data):
    """yaleB01 to yaleB10, to whom only the light estimator was fitted."""
    faces = fi.load_faces(real_data / "CroppedYale")
    return faces[faces.flash_fired()].of(*faces.names[:10])


@pytest.fixture(scope="module")
def frontal_of(yale):
    return dict(zip(yale.names, yale.images[yale.nearest()]))


def aligned(files):
    return [fi.align(fi.read_image(file, color=True)) for file in files]


def at_exposure_of(truth, image):
    return image * np.vdot(image, truth) / np.vdot(image, image)


def test_light_has_not_regressed_on_people_that_it_was_fitted_to(yale):
    """No measure of accuracy: every real person with known lights was among its examples."""
    some = yale[yale.subsets < 5]
    lights, shares = zip(*map(fi.LightEstimator().estimate, some.images))
    assert angle_between(lights, some.lights).mean() < 2.5
    assert np.median(shares) > 0.95


def test_light_on_strangers_in_a_studios_soft_frontal_light(real_data):
    crops = aligned(sorted((real_data / "London/neutral_front").glob("*.jpg"))[1::2])
    lights = [fi.estimate_light(crop, aligned=True) for crop in crops]
    assert np.abs(fi.angles(lights)[0]).mean() < 3.5


def test_compensation_on_strangers(yale, frontal_of):
    probes = yale[yale.subsets >= 3][::3]
    gallery = [fi.compensate(image, aligned=True).ravel() for image in frontal_of.values()]
    likeness, wrong = [], 0
    for image, name in zip(probes.images, probes.people):
        result, truth = fi.compensate(image, aligned=True), frontal_of[name]
        likeness.append(structural_similarity(at_exposure_of(truth, result), truth, data_range=1))
        wrong += yale.names[np.corrcoef(result.ravel(), gallery)[0, 1:].argmax()] != name
    assert np.mean(likeness) > 0.53
    assert wrong <= 13


def test_relighting_on_strangers(yale, frontal_of):
    truths, errors = yale[np.isin(yale.subsets, [3, 4])][::5], []
    for truth, name, light in zip(truths.images, truths.people, truths.lights):
        relit = fi.relight(frontal_of[name], light, aligned=True, ambient=0)
        errors.append(np.linalg.norm(at_exposure_of(truth, relit) - truth) / np.linalg.norm(truth))
    assert np.mean(errors) < 0.25


def test_recognition_of_strangers_in_hard_light(yale, frontal_of):
    model = fi.Recognizer().fit(list(frontal_of.values()), list(frontal_of))
    probes = yale[yale.subsets >= 4]
    assert model.score(probes.images, probes.people) > 0.99


def test_recognition_of_strangers_in_everyday_photographs(real_data):
    """The signatures were fitted to LFW's people at even positions."""
    people = sorted(one for one in (real_data / "LFW").iterdir() if one.is_dir())[1::2]
    albums = [files[:4] for one in people if len(files := sorted(one.glob("*.jpg"))) >= 4][:30]
    crops, names = np.array([aligned(album) for album in albums]), np.arange(len(albums))
    model = fi.Recognizer().fit(crops[:, 0], names)
    assert model.score(np.concatenate(crops[:, 1:]), np.repeat(names, 3)) > 0.71
