"""Ten times the lights should cost `choose_lights` less than ten times as much."""

import pytest

import faceillum as fi
from faceillum.core import hemisphere
from faceillum.shading import head

from .conftest import best_time, record


@pytest.mark.parametrize("method", ["residual", "volume"])
def test_ten_times_the_lights(method):
    face, times = head(1), {}
    for n, count in [(9, 592), (90, 592), (9, 5920), (90, 5920)]:
        lights = hemisphere(count)
        times[n, count] = best_time(lambda n=n, at=lights: fi.choose_lights(face, n, at, method))
        record("choose_lights", method=method, n=n, candidates=count, ms=1000 * times[n, count])
    assert times[90, 592] < 7 * times[9, 592] and times[90, 5920] < 11 * times[9, 5920]
    assert times[9, 5920] < 5.5 * times[9, 592] and times[90, 5920] < 9 * times[90, 592]
