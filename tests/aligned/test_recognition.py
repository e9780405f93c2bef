import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.model_selection import GridSearchCV
from sklearn.utils import estimator_checks

import faceillum as fi
from faceillum.aligned import STRANGER_THRESHOLD, Signatures, blocks
from faceillum.aligned.signatures import edge_parts
from faceillum.aligned.training.signatures import learn_signatures
from faceillum.core import blur, gradients, resize
from faceillum.core.filters import edge_histograms, edge_votes, mirrored_histograms


@pytest.fixture(scope="module")
def known(faces):
    return faces[faces.nearest()]


@pytest.fixture(scope="module")
def probes(faces):
    return faces[faces.subsets == 2][::3]


def test_it_survives_cloning_and_pickling(known, probes):
    fitted = clone(fi.Recognizer()).fit(known.images, known.people, known.lights)
    assert pickle.loads(pickle.dumps(fitted)).score(probes.images, probes.people) == 1


@pytest.mark.parametrize(
    "check",
    [
        "check_estimator_cloneable",
        "check_estimator_repr",
        "check_valid_tag_types",
        "check_mixin_order",
        "check_no_attributes_set_in_init",
        "check_do_not_raise_errors_in_init_or_set_params",
        "check_parameters_default_constructible",
        "check_get_params_invariance",
        "check_set_params",
        "check_estimators_unfitted",
    ],
)
def test_scikit_learns_checks_that_need_no_rows_of_features(check):
    getattr(estimator_checks, check)("Recognizer", fi.Recognizer())


def test_scores_depend_on_neither_order_nor_batch_nor_an_earlier_fit(known, probes):
    model = fi.Recognizer().fit(known.images, known.people)
    scores = model.decision_function(probes.images)
    model.fit(probes.images[:3], [1, 2, 3]).fit(known.images[::-1], known.people[::-1])
    np.testing.assert_allclose(
        model.decision_function(probes.images[::-9]), scores[::-9], atol=1e-5
    )


def test_block_matching_against_loops(faces):
    probe, enrolled = blocks.working_size(faces.images[20]), blocks.working_size(faces.images[0])
    padded, best = np.pad(blocks.detail(probe), ((3,), (3,), (0,))), []
    for y, x in 12 * np.array(list(np.ndindex(8, 7))):
        block, cosines = blocks.detail(enrolled)[y : y + 12, x : x + 12], [0]
        for down, right in np.ndindex(7, 7):
            moved = padded[y + down :, x + right :][:12, :12]
            if np.hypot(down - 3, right - 3) <= 3:
                cosines.append(
                    np.vdot(moved, block) / np.linalg.norm(moved) / np.linalg.norm(block)
                )
        best.append(max(cosines))
    fast = blocks.block_similarities(probe, blocks.blocks(enrolled)[..., None].copy())
    assert fast.item() == pytest.approx(np.sqrt(np.mean(np.square(best))), abs=1e-5)


def test_edge_histograms_of_a_ramp_and_of_a_mirror_image(faces):
    ramp = np.tile(np.arange(40, dtype=np.float32), (40, 1))
    ways = edge_histograms(edge_votes(gradients(ramp)), (4, 4), 1).sum((1, 2))
    assert ways.argmax() == 0 and not ways[2:11].any()
    face = faces.images[25]
    own, mirrored = (
        edge_histograms(edge_votes(gradients(one)), (8, 7), 1) for one in (face, face[:, ::-1])
    )
    np.testing.assert_allclose(mirrored_histograms(own), mirrored, atol=2e-3)


def test_a_symmetric_face_has_no_differing_part(faces):
    small = blocks.working_size(faces.images[25])
    shared, differing = edge_parts(small + small[:, ::-1])[0]
    assert np.abs(differing).max() < 0.01 * shared.max()


def test_one_photograph_any_size_type_and_exposure(faces, known):
    probes = faces[faces.subsets == 3][::4]
    model = fi.Recognizer().fit((255 * known.images).astype(np.uint8), np.arange(10))
    assert model.predict(probes.images).tolist() == list(map(faces.names.index, probes.people))
    colour = [np.dstack([0.3 * resize(image, (384, 336))] * 3) for image in probes.images]
    assert model.predict(colour).tolist() == model.predict(probes.images).tolist()


def test_small_shifted_faces_enrolled_in_side_light(faces, probes):
    side = faces[faces.nearest(fi.direction(50, 0))]
    model = fi.Recognizer().fit([resize(image, (32, 32)) for image in side.images], side.people)
    small = [resize(blur(np.roll(image, 4, axis=0), 2), (32, 32)) for image in probes.images]
    assert model.score(small, probes.people) > 0.9


@pytest.mark.parametrize("enrolled", [2, 5, 7])
def test_strangers_score_below_the_enrolled(known, probes, enrolled):
    """The built-in people share one mesh and wear averaged skins, so some of them look alike."""
    model = fi.Recognizer(STRANGER_THRESHOLD).fit(known.images[:enrolled], known.people[:enrolled])
    inside = np.isin(probes.people, model.classes_)
    best = model.decision_function(probes.images).max(1)
    assert np.median(best[~inside]) < STRANGER_THRESHOLD < best[inside].min()
    assert best[~inside].max() < best[inside].min()


def test_a_gallery_of_one_can_reject(faces, photo):
    model = fi.Recognizer(STRANGER_THRESHOLD).fit([fi.align(photo)], ["Eileen"])
    again = fi.align(photo[9:, 17:] // 2)
    assert model.predict([again, faces.images[0]]).tolist() == ["Eileen", "unknown"]
    assert model.predict([np.full((64, 56), 0.5)]).tolist() == ["unknown"]


def test_integer_labels_with_a_threshold(known):
    model = fi.Recognizer(STRANGER_THRESHOLD).fit(known.images[:6], np.arange(6))
    pair = [known.images[5], known.images[9][::-1]]
    assert model.predict(pair).tolist() == [5, "unknown"]
    assert model.score(pair, [5, 6]) == 1
    assert model.score(pair, [5, "unknown"]) == 1
    assert model.score(pair, [5, 0], sample_weight=[3, 1]) == 0.75
    numbers = model.set_params(unknown=-1).predict(pair)
    assert numbers.tolist() == [5, -1] and numbers.dtype.kind == "i"


def test_a_grid_search_over_the_threshold(probes):
    labels = np.unique(probes.people, return_inverse=True)[1]
    search = GridSearchCV(fi.Recognizer(), {"threshold": [9, 0.02]}, cv=2, error_score="raise")
    assert search.fit(probes.images, labels).cv_results_["mean_test_score"].tolist() == [0, 1]


def test_refitted_signatures_are_used(known, probes):
    blind = {name: np.zeros_like(values) for name, values in Signatures().coefficients.items()}
    scores = [
        fi.Recognizer(signatures=one)
        .fit(known.images, known.people)
        .decision_function(probes.images)
        for one in (None, Signatures(blind))
    ]
    assert scores[0].max(1).mean() > scores[1].max(1).mean() + 0.01
    with pytest.raises(ValueError, match="50 people"):
        learn_signatures(probes, known.images)


def test_bad_input(faces):
    with pytest.raises(ValueError, match="labels"):
        fi.Recognizer().fit(faces.images[:3], ["a", "b"])
    with pytest.raises(ValueError, match="NaN"):
        fi.Recognizer().fit(faces.images[:2], [1, np.nan])
    with pytest.raises(ValueError, match="single image in a list"):
        fi.Recognizer().fit(faces.images[:2], ["a", "b"]).predict(faces.images[0])
    for threshold in (np.nan, "0.08"):
        with pytest.raises(ValueError, match="threshold"):
            fi.Recognizer(threshold).fit(faces.images[:2], ["a", "b"])
