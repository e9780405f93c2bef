import itertools

import numpy as np
import pytest
from scipy.optimize import lsq_linear

import faceillum as fi
from faceillum.cones.choosing import cone_residuals
from faceillum.cones.distances import Cone, nearest_cone
from faceillum.cones.volumes import exhaustive_search, objective
from faceillum.core.directions import hemisphere
from faceillum.core.filters import unit_rows
from faceillum.shading.heads import head


def slow_ob(images, harmonics):
    """Eqs. 15-17 as the paper writes them, by QR on the images."""
    rays = unit_rows(images.astype(float)).T
    plane = np.linalg.qr(harmonics.reshape(9, -1).T.astype(float))[0]
    volume, projected = (
        abs(np.linalg.det(v.T @ np.linalg.qr(v)[0])) for v in (rays, plane @ (plane.T @ rays))
    )
    return volume / (np.arctan(volume / projected) - np.pi / 4)


@pytest.fixture(scope="module")
def small(surface):
    return surface.resized((48, 42))


@pytest.mark.parametrize("seed", range(4))
def test_cone_distances_against_bounded_least_squares(seed):
    random = np.random.default_rng(seed)
    rays, probes = random.random((5, 12, 30)) ** 3, unit_rows(random.random((8, 30)))
    rays[0, 1], rays[1, 0] = rays[0, 0], 0  # a dependent ray and a black one
    slow = np.array(
        [
            [2 * lsq_linear(own.T, probe, (0, np.inf), "bvls").cost for probe in probes]
            for own in rays
        ]
    )
    cones = [Cone(own) for own in rays]
    np.testing.assert_allclose([cone.distance(probes) for cone in cones], slow, atol=1e-6)
    assert nearest_cone(cones, probes).tolist() == slow.argmin(0).tolist()


def test_exhaustive_search_against_qr(small):
    images, harmonics = fi.render(small, hemisphere(10)), fi.harmonic_images(small)
    planes, scores = exhaustive_search(images, harmonics, size=4, fixed=[2])
    assert planes.tolist() == [
        [2, *rest] for rest in itertools.combinations([0, 1, *range(3, 10)], 3)
    ]
    np.testing.assert_allclose(
        scores, [slow_ob(images[plane], harmonics) for plane in planes], rtol=1e-3
    )


def test_degenerate_planes(small):
    images = fi.render(small, [[0, 0, 1], [0, 0, 2], [0, 0, -1], [1, 0, 1]])
    assert (exhaustive_search(images, fi.harmonic_images(small), size=2)[1] > 0).tolist() == [
        False,
        False,
        True,
    ]
    assert 1e6 < objective(0.5, 0.5) < np.inf


def test_a_huge_search_is_refused_with_its_size():
    with pytest.raises(ValueError, match=r"75,287,520 planes.*greedy"):
        exhaustive_search(np.ones((101, 2, 2)), np.ones((9, 2, 2)), size=6)


def test_greedy_search_is_equation_19(small):
    candidates, harmonics, chosen = hemisphere(40), fi.harmonic_images(small), []
    images = fi.render(small, candidates)
    for _ in range(9):
        chosen.append(
            max(
                set(range(40)) - set(chosen),
                key=lambda ray: slow_ob(images[[*chosen, ray]], harmonics),
            )
        )
    np.testing.assert_allclose(
        fi.choose_lights(small, 9, candidates, method="volume"), candidates[chosen]
    )


def test_least_residual_is_near_the_exhaustive_best(small):
    candidates = hemisphere(12)
    best = cone_residuals(small, itertools.combinations(candidates, 2)).min()
    assert cone_residuals(small, [fi.choose_lights(small, 2, candidates)])[0] < 1.01 * best


def test_least_residual_beats_the_paper_on_another_face(small):
    other = head(2).resized((48, 42))
    ours, papers = cone_residuals(
        other, [fi.choose_lights([small], method=name) for name in ("residual", "volume")]
    )
    assert ours < 0.9 * papers


@pytest.mark.parametrize("method", ["residual", "volume", "9pl"])
def test_repeated_and_black_candidates_are_never_chosen(small, method):
    candidates = [[0, 0, 1], [0, 0, 1], [0, 0, -1], [1, 0, 1], [0, 1, 1]]
    assert len(np.unique(fi.choose_lights(small, 3, candidates, method), axis=0)) == 3
    with pytest.raises(ValueError, match="too few candidates"):
        fi.choose_lights(small, 4, candidates, method)
