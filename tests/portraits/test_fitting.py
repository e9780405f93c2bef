import numpy as np
import pytest
from scipy.optimize import least_squares
from scipy.spatial.transform import Rotation

import faceillum as fi
from faceillum.data.synthetic import portrait
from faceillum.portraits.finding import fitting
from faceillum.portraits.finding.fitting import fit_head, landmark_model
from faceillum.shading.poses import Placement


def placed_landmarks(seed):
    random, model = np.random.default_rng(seed), landmark_model()
    pose = fi.Pose(*random.uniform([-35, -25, -180], [35, 25, 180]))
    placement = Placement(pose.rotation, random.uniform(3, 40), random.uniform(0, 500, 3))
    weights = np.r_[random.standard_normal(40), random.uniform(0, 0.3, 14)]
    return placement.to_pixels(model.points(weights)), placement


def degrees_between(first, second):
    return np.degrees(Rotation.from_matrix(first.T @ second).magnitude())


@pytest.mark.parametrize("seed", range(4))
def test_the_models_own_landmarks_give_the_head_back(seed):
    landmarks, truth = placed_landmarks(seed)
    fit = fit_head(landmarks)
    assert degrees_between(fit.placement.rotation, truth.rotation) < 3
    fitted = fit.placement.to_pixels(landmark_model().points(fit.weights))
    assert np.abs(fitted - landmarks)[:, :2].mean() < 0.03 * truth.scale


def test_the_shape_is_the_ridge_solution_for_its_placement():
    landmarks, _ = placed_landmarks(0)
    landmarks += np.random.default_rng(0).normal(0, 1, landmarks.shape)
    fit, model = fit_head(landmarks), landmark_model()

    def residuals(weights):
        errors = (fit.placement.to_pixels(model.points(weights)) - landmarks) / fit.placement.scale
        errors[:, 2] *= fitting._HEIGHT_TRUST**0.5
        return np.r_[errors.ravel(), np.sqrt(model.penalty) @ weights]

    best = least_squares(residuals, np.zeros(len(fit.weights)))
    assert np.sum(residuals(fit.weights) ** 2) < 1.01 * 2 * best.cost


def test_the_landmark_model_is_symmetric():
    model = landmark_model()
    assert (model.mirror[model.mirror] == np.arange(468)).all()
    np.testing.assert_allclose(model.mean[model.mirror] * [-1, 1, 1], model.mean, atol=1e-5)


@pytest.mark.parametrize(
    "pose", [(0, 0, 0), (25, 0, 0), (-20, 15, 30), (10, -20, -15), (-60, 0, 0)]
)
def test_rendered_poses_come_back(pose):
    yaw, pitch, roll = pose
    found = [fi.estimate_pose(portrait(seed, yaw, pitch=pitch, roll=roll)) for seed in (1, 4, 7)]
    assert np.mean(found, axis=0) == pytest.approx(pose, abs=6 if abs(yaw) < 45 else 8)
