import matplotlib.pyplot as plt
import numpy as np
import pytest

from faceillum.core import from_polar
from faceillum.lab import gallery, light_maps

RAMP = np.linspace(0, 1, 1200, dtype=np.float32).reshape(40, 30)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


def shown(axes):
    return axes.images[0].get_array()


def test_colour_keeps_its_values_and_its_own_pixels():
    large = np.full((1500, 2000, 3), [255, 51, 0], np.uint8)
    ((first, gap, last),) = gallery({"": [large, None, large[:9, :9] / 255]})
    assert first.get_xlim() == (-0.5, 1999.5) and len(shown(first)) < 400 and not gap.images
    np.testing.assert_allclose([shown(first)[0, 0], shown(last)[0, 0]], [[1, 0.2, 0]] * 2, 1e-5)


@pytest.mark.parametrize(
    ("scale", "brightest"),
    [("each", [1, 1, 1]), ("row", [1, 0.5, 1]), ("all", [1, 0.5, 0.25]), ("none", [0.8, 0.4, 0.2])],
)
def test_grey_images_share_a_white_as_asked(scale, brightest):
    rows = gallery({"a": [0.8 * RAMP, 0.4 * RAMP], "b": [0.2 * RAMP]}, scale=scale)
    found = [shown(axes).max() for row in rows for axes in row]
    np.testing.assert_allclose(found, brightest, atol=0.02)


def test_titles_run_on_or_go_by_row():
    rows = {"a": [RAMP, RAMP], "b": [RAMP]}
    assert gallery(rows, ["1", "2", "3"])[1][0].get_title() == "3"
    assert [row[0].get_title() for row in gallery(rows, {"b": ["x"]})] == ["", "x"]


def test_polar_plots_share_one_scale():
    light_maps({"near": from_polar([10], 0), "behind": from_polar([0, 125], 0)})
    assert [axes.get_ylim() for axes in plt.gcf().axes] == [(0, 135)] * 2


def test_numbered_lights_are_marked_in_their_order():
    light_maps({"chosen": from_polar([60, 10, 60], [90, 0, 450])}, numbered=True)
    marks = {text.get_text(): text.get_position() for text in plt.gca().texts}
    assert set(marks) == {"1", "2"}  # the third would be printed over the first
    np.testing.assert_allclose([marks["1"], marks["2"]], [(np.pi / 2, 60), (0, 10)], atol=1e-4)


def test_no_figure_is_too_narrow_to_print():
    gallery({"": [RAMP]})
    light_maps({"one": from_polar([10], 0)})
    assert min(plt.figure(number).get_figwidth() for number in plt.get_fignums()) >= 5
