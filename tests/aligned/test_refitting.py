import functools

import numpy as np
import pytest

import faceillum as fi
from faceillum.aligned.learned import SHIPPED, run_network
from faceillum.core import angle_between, resize
from faceillum.lab import refit as refitting
from faceillum.lab.runner import main


@pytest.fixture(scope="module")
def few(faces):
    return faces.of(*faces.names[2::-1])[::2]


def test_a_network_against_its_formula():
    first, second = np.array([[1, -1], [2, 0], [0, 1.0]]), np.array([[1], [10], [-4.0]])
    outputs = run_network({"layer1": second, "layer0": first}, np.array([[2, 1], [0, -1.0]]))
    assert outputs.tolist() == [[0], [6]]


@pytest.mark.slow
def test_fit_changes_that_estimator_and_no_other(faces, few, tmp_path):
    estimator, face = fi.LightEstimator(), faces.images[-30]
    before = estimator.estimate(face)[0]
    assert estimator.fit(few, heads=10, copies=12) is estimator
    assert not np.allclose(estimator.estimate(face)[0], before)
    np.testing.assert_array_equal(fi.LightEstimator().estimate(face)[0], before)
    others = faces[faces.subsets < 5][-90::3]
    found = [estimator.estimate(image)[0] for image in others.images]
    assert angle_between(found, others.lights).mean() < 25

    estimator.save(tmp_path / "mine")
    np.testing.assert_equal(
        fi.LightEstimator.load(tmp_path / "mine").coefficients, estimator.coefficients
    )


@pytest.mark.slow
def test_fit_changes_that_compensator(faces, few, tmp_path):
    compensator = fi.Compensator()
    assert compensator.fit(few, pixels_each=150) is compensator
    compensator.save(tmp_path / "mine.npz")
    side, frontal = (faces.images[faces.nearest(fi.direction(a, 0))[-1]] for a in (70, 0))
    result = fi.Compensator.load(tmp_path / "mine.npz").compensate(side)
    np.testing.assert_allclose(result, compensator.compensate(side), atol=1e-6)
    assert not np.allclose(result, fi.Compensator().compensate(side), atol=0.01)
    assert np.corrcoef(result.ravel(), frontal.ravel())[0, 1] > 0.5


@pytest.mark.ci
def test_fitting_runs_on_a_handful_of_examples(faces):
    two, face = faces.of(*faces.names[:2])[::2], faces.images[-30]
    light = fi.LightEstimator().fit(two, heads=8, copies=1)
    assert np.linalg.norm(light.estimate(face)[0]) == pytest.approx(1)
    assert fi.Compensator().fit(two, pixels_each=20).compensate(face).std() > 0


def test_a_compensator_saved_by_version_0_2_works(faces, tmp_path):
    """Those files hold one more number, which is no longer used."""
    np.savez(tmp_path / "old.npz", **fi.Compensator().coefficients, individuality=0.6)
    result = fi.Compensator.load(tmp_path / "old.npz").compensate(faces.images[30])
    np.testing.assert_array_equal(result, fi.compensate(faces.images[30], aligned=True))


def test_load_refuses_other_files(tmp_path):
    (tmp_path / "text.npz").write_text("not coefficients")
    (tmp_path / "empty.npz").touch()
    np.save(tmp_path / "one.npy", np.ones(3))
    for file in [SHIPPED / "compensation.npz", SHIPPED / "signature.npz", *tmp_path.iterdir()]:
        with pytest.raises(ValueError, match="does not hold a LightEstimator"):
            fi.LightEstimator.load(file)
    with pytest.raises(FileNotFoundError):
        fi.LightEstimator.load(tmp_path / "absent.npz")


@pytest.mark.parametrize("method", [fi.LightEstimator, fi.Compensator])
def test_fit_refuses_too_little(faces, method):
    too_little = {
        "2 people": faces.of(faces.names[0]),
        "20 lights": faces[faces.subsets == 1],
        "55 degrees": faces[faces.subsets < 4],
        "no light directions": fi.Faces(faces.images, faces.people),
        "load_faces": faces.images,
    }
    for reason, given in too_little.items():
        with pytest.raises(ValueError, match=reason):
            method().fit(given)


def test_the_command_refuses_twenty_photographs(faces, tmp_path, monkeypatch):
    monkeypatch.setattr(refitting, "load_faces", lambda _: faces[faces.subsets == 1][::3][:20])
    with pytest.raises(SystemExit, match="fitting needs"):
        main(["refit", str(tmp_path), str(tmp_path / "new")])
    assert not (tmp_path / "new").exists()


def test_the_command_replaces_nothing_unasked(tmp_path):
    with pytest.raises(SystemExit, match="--replace"):
        main(["refit", str(tmp_path), str(SHIPPED)])


@pytest.mark.slow
def test_the_command_replaces_when_asked(faces, tmp_path, monkeypatch):
    small = np.array([resize(image, (48, 42)) for image in faces.images])
    monkeypatch.setattr(
        refitting, "load_faces", lambda _: fi.Faces(small, faces.people, faces.lights)
    )
    monkeypatch.setattr(fi.Compensator, "fit", lambda self, faces: self)
    quick = functools.partialmethod(fi.LightEstimator.fit, heads=0, copies=1)
    monkeypatch.setattr(fi.LightEstimator, "fit", quick)
    (tmp_path / "illuminant.npz").write_text("earlier")
    main(["refit", str(tmp_path), str(tmp_path), "--replace"])
    refitted = fi.LightEstimator.load(tmp_path / "illuminant.npz").coefficients
    assert not np.array_equal(refitted["mean"], fi.LightEstimator().coefficients["mean"])


def test_the_shipped_coefficients_are_small():
    """Every file counts, the relighting network too. The whole wheel must stay under 8 MB."""
    assert sum(file.stat().st_size for file in SHIPPED.iterdir()) < 4_000_000
