import pickle

import numpy as np
import pytest
from sklearn.base import clone

import faceillum as fi
from faceillum.aligned import recognition
from faceillum.classifiers import ConeClassifier, HarmonicSubspace, LightSubspace, PhotoSubspace
from faceillum.core.directions import hemisphere
from faceillum.core.warps import resize


@pytest.mark.parametrize(
    "model",
    [
        fi.Recognizer(),
        ConeClassifier(),
        HarmonicSubspace(),
        LightSubspace(hemisphere(9)),
        PhotoSubspace(3),
    ],
)
def test_estimators_clone_pickle_and_recognise(faces, model):
    few = faces.of(*faces.names[:3])
    known, probes = few[few.subsets == 1], few[few.subsets == 2]
    fitted = pickle.loads(pickle.dumps(clone(model).fit(known.images, known.people, known.lights)))
    assert fitted.score(probes.images, probes.people) == 1


def test_block_matching_against_loops(faces):
    probe, known = recognition._detail(faces.images[20]), recognition._detail(faces.images[0])
    padded, best = np.pad(probe, ((3,), (6,))), []
    for y, x in np.ndindex(8, 7):
        block = known[12 * y :, 24 * x :][:12, :24].ravel()
        shifted = [
            padded[12 * y + dy :, 24 * x + 2 * dx :][:12, :24].ravel()
            for dy, dx in np.ndindex(7, 7)
        ]
        best.append(
            max(0, *(one @ block / np.linalg.norm(one) / np.linalg.norm(block) for one in shifted))
        )
    fast = recognition._similarities(
        faces.images[20], recognition._blocks(faces.images[0])[..., None].copy()
    )
    assert fast.item() == pytest.approx(np.sqrt(np.mean(np.square(best))), abs=1e-5)


def test_one_photograph_any_size_type_and_exposure(faces):
    known, probes = faces[faces.nearest()], faces[faces.subsets == 3][::4]
    model = fi.Recognizer().fit((255 * known.images).astype(np.uint8), np.arange(10))
    assert (
        model.predict(probes.images).tolist()
        == np.searchsorted(faces.names, probes.people).tolist()
    )
    colour = [np.dstack([0.3 * resize(image, (384, 336))] * 3) for image in probes.images]
    assert model.predict(colour).tolist() == model.predict(probes.images).tolist()


@pytest.mark.parametrize("enrolled", [5, 7])
def test_strangers_are_unknown(faces, enrolled):
    known, probes = faces[faces.nearest()][:enrolled], faces[faces.subsets == 2]
    named = (
        fi.Recognizer(recognition.STRANGER_THRESHOLD)
        .fit(known.images, known.people)
        .predict(probes.images)
    )
    assert (
        np.mean(named == np.where(np.isin(probes.people, known.people), probes.people, "unknown"))
        > 0.95
    )


def test_a_gallery_of_one_can_reject(faces, photo):
    face = fi.align(photo)
    model = fi.Recognizer(recognition.STRANGER_THRESHOLD).fit([face], ["Eileen"])
    assert model.predict([fi.align(photo[9:, 17:] // 2), faces.images[0]]).tolist() == [
        "Eileen",
        "unknown",
    ]


def test_bad_input(faces):
    with pytest.raises(ValueError, match="labels"):
        fi.Recognizer().fit(faces.images[:3], ["a", "b"])
    with pytest.raises(ValueError, match="single image in a list"):
        fi.Recognizer().fit(faces.images[:2], ["a", "b"]).predict(faces.images[0])
    with pytest.raises(ValueError, match="needs the lights"):
        ConeClassifier().fit(faces.images[:7], faces.people[:7])
