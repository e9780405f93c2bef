"""Small checks of the shipped network on real photographs of people whom it has not seen."""

import numpy as np
import pairs
import pytest

import faceillum as fi
from faceillum.core import angle_between

pytestmark = pytest.mark.ci


@pytest.fixture(scope="module")
def people(real_data):
    faces = fi.load_faces(real_data / "CroppedYale")
    return faces.of(*faces.names[:4])


def test_the_light(people):
    some = people[(people.subsets < 5) & people.flash_fired()][::7]
    found = [fi.estimate_light(pairs.framed(image)) for image in some.images]
    assert angle_between(found, some.lights).mean() < 4.6


def test_the_light_on_tight_crops(people):
    crops, flashes = zip(*pairs.tight_flashes(people, 7))
    assert angle_between(list(map(fi.estimate_light, crops)), flashes).mean() < 7.8


def test_side_light_left(people):
    some = [pair for pair in pairs.yale_pairs(people, 5) if pair.light is None]
    assert np.mean([pairs.scores(pair, {"": fi.Portrait})[0]["left"] for pair in some]) < 0.425


def test_an_objects_shadow_left(real_data):
    left = []
    for clear in sorted(real_data.glob("Shadows/clear/*.png"))[::3]:
        files = clear.parents[1] / "shadowed" / clear.name, clear
        left.append(pairs.shadow_left(*(fi.read_image(file, color=True) for file in files)))
    assert np.mean(left) < 0.48
