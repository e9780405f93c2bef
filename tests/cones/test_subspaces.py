import itertools

import numpy as np
import pytest
from scipy.optimize import lsq_linear

import faceillum as fi
from faceillum.cones.choosing import cone_residuals
from faceillum.cones.distances import Cone, nearest_cone
from faceillum.cones.residual import _Span
from faceillum.cones.volumes import exhaustive_search, objective
from faceillum.core.directions import hemisphere, in_front, sphere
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


def test_black_rays_open_no_way_out_of_a_cone(small):
    rays, probes = fi.render(small, sphere(242)), fi.render(head(2).resized((48, 42)), sphere(20))
    assert not rays[-1].any()
    nearest = Cone(rays).project(probes)
    assert nearest.min() > -1e-4
    with pytest.raises(ValueError, match="all black"):
        Cone(rays[-1:])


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
    _, scores = exhaustive_search(images, fi.harmonic_images(small), size=2)
    assert (scores > 0).tolist() == [False, False, True]
    assert 1e6 < objective(0.5, 0.5) < np.inf


def test_a_huge_search_is_refused_with_its_size():
    with pytest.raises(ValueError, match=r"75,287,520 planes.*greedy"):
        exhaustive_search(np.ones((101, 2, 2)), np.ones((9, 2, 2)), size=6)


def test_greedy_search_is_equation_19(small):
    candidates, harmonics, chosen = hemisphere(40), fi.harmonic_images(small), []
    images = fi.render(small, candidates)
    for _ in range(9):
        others = set(range(40)) - set(chosen)
        chosen.append(max(others, key=lambda ray: slow_ob(images[[*chosen, ray]], harmonics)))
    np.testing.assert_allclose(
        fi.choose_lights(small, 9, candidates, method="volume"), candidates[chosen]
    )


def test_the_earlier_rule_is_a_quotient_of_distances(small):
    candidates, chosen = hemisphere(40), []
    images = fi.render(small, candidates)
    off_plane = Cone(fi.harmonic_images(small)).span_distance(images)
    for _ in range(6):
        off_span = Cone(images[chosen]).span_distance(images) if chosen else 1
        chosen.append(np.argmax(off_span / off_plane))
    np.testing.assert_allclose(fi.choose_lights(small, 6, candidates, "9pl"), candidates[chosen])


@pytest.mark.parametrize("method", ["volume", "9pl"])
def test_the_papers_rules_keep_to_the_front(small, method):
    assert in_front(fi.choose_lights(small, 9, sphere(80), method)).all()
    assert len(fi.choose_lights(small, 3, fi.direction([0, 90, 270], 0), method)) == 3
    with pytest.raises(ValueError, match="among 2 candidates in front"):
        fi.choose_lights(small, 3, fi.direction([0, 60, 110], 0), method)


def test_updated_gains_equal_those_computed_afresh():
    random = np.random.default_rng(0)
    rays, energies = 0.9 * unit_rows(random.normal(size=(30, 8))), random.random(8) / 8
    span = _Span.empty(rays[None], energies[None])
    for ray in [3, 7, 11, 7, 20, 3, 5]:
        span = span.toggled(ray)

    def missed(chosen):
        gram = rays[chosen] @ rays[chosen].T + np.diag(span.beyond[0, chosen])
        return 1 - np.diag(rays[chosen].T @ np.linalg.solve(gram, rays[chosen])) @ energies

    assert span.chosen == (11, 20, 5) and span.missed == pytest.approx(missed([11, 20, 5]))
    afresh = [missed([11, 20, 5]) - missed([11, 20, 5, ray]) for ray in range(5)]
    np.testing.assert_allclose(span.gains()[:5], afresh)


@pytest.mark.parametrize("method", ["residual", "volume", "9pl"])
def test_more_lights_miss_less(small, method):
    choices = [fi.choose_lights(small, n, hemisphere(200), method) for n in (9, 30, 120)]
    assert len(np.unique(choices[-1], axis=0)) == 120
    assert (np.diff(np.log(cone_residuals(small, choices))) < -0.5).all()


@pytest.mark.parametrize("n", [0, 2.5, "9", 13])
def test_a_bad_count_is_refused(small, n):
    with pytest.raises(ValueError, match="cannot choose"):
        fi.choose_lights(small, n, hemisphere(12))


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
