import numpy as np
import pytest
from scipy.spatial.transform import Rotation

import faceillum as fi
from faceillum.core.crop import LANDMARKS
from faceillum.shading.heads import HEAD_FOLDER, Part, crop_view, head, head_model, mannequin
from faceillum.shading.poses import Placement
from faceillum.shading.raster import rasterise, vertex_normals


def test_rasterising_against_loops():
    random = np.random.default_rng(0)
    points, triangles = random.uniform(-4, 20, (30, 3)), np.arange(30).reshape(10, 3)
    raster, expected = rasterise(points, triangles, (14, 17)), np.full((14, 17), -np.inf)
    for (y, x), _ in np.ndenumerate(expected):
        for corners in points[triangles]:
            weights = np.linalg.solve(np.c_[corners[:, :2], np.ones(3)].T, [x, y, 1])
            if weights.min() >= 0:
                expected[y, x] = max(expected[y, x], weights @ corners[:, 2])
    np.testing.assert_allclose(raster.height, expected, atol=1e-3)
    own_places = np.dstack([*np.indices((14, 17))[::-1], expected])
    np.testing.assert_allclose(
        raster.interpolate(points)[raster.mask], own_places[raster.mask], atol=1e-3
    )


def test_normals_of_a_slope_that_faces_up_and_left():
    points = np.array([[0, 0, 0], [0, 1, 1], [1, 0, 1]], float)  # rises to the right and downward
    expected = np.array([-1, 1, 1]) / 3**0.5
    np.testing.assert_allclose(vertex_normals(points, np.array([[0, 1, 2]]))[0], expected, 1e-6)


@pytest.mark.parametrize("seed", range(5))
def test_poses_are_aflw2000s(seed):
    pose = fi.Pose(*np.random.default_rng(seed).uniform([-85, -179, -179], [85, 179, 179]))
    turns = Rotation.from_euler("XYZ", [-pose.pitch, -pose.yaw, -pose.roll], degrees=True)
    np.testing.assert_allclose(pose.rotation, turns.as_matrix(), atol=1e-12)
    assert fi.Pose.from_rotation(pose.rotation) == pytest.approx(pose)


def test_signs_in_the_picture():
    def seen(pose, point):
        return Placement(pose.rotation, 1, np.zeros(3)).to_pixels(np.array(point, float))

    assert seen(fi.Pose(yaw=30), [0, 0, 1])[0] < 0  # the nose goes left
    assert seen(fi.Pose(pitch=30), [0, 0, 1])[1] < 0  # and up
    assert seen(fi.Pose(roll=30), [0, 1, 0])[0] > 0  # the crown goes right


@pytest.mark.parametrize("seed", [None, 1, 2, 3])
def test_eyes_lie_where_the_crop_has_them(seed):
    eyes = crop_view(seed).raster.interpolate(head_model().parts == Part.EYE) > 0.5
    rows, columns = np.nonzero(eyes)
    for side, expected in zip([columns < 84, columns >= 84], LANDMARKS):
        assert (columns[side].mean(), rows[side].mean()) == pytest.approx(expected, abs=4)


def test_the_mannequin_is_symmetric_and_as_deep_as_a_face():
    height = mannequin().height
    assert np.abs(height - height[:, ::-1]).mean() < 0.3
    assert 0.4 < (height[100, 83] - height[44, 34]) / 98 < 0.7


def test_built_in_people_vary_in_skin_tone():
    tones = [np.median(head(seed).albedo) for seed in range(1, 11)]
    assert max(tones) > 1.8 * min(tones)


def test_what_ships_is_small():
    package = HEAD_FOLDER.parent
    shipped = [*HEAD_FOLDER.iterdir(), *(package / "coefficients").iterdir()]
    assert sum(file.stat().st_size for file in shipped) < 6_000_000
