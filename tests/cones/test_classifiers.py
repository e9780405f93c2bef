import pickle
import re
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.utils import estimator_checks

import faceillum as fi
from faceillum.classifiers import (
    ConeClassifier,
    Correlation,
    Eigenfaces,
    HarmonicSubspace,
    LightSubspace,
    PhotoSubspace,
    count_errors,
    error_rates,
    name_probes,
    table1,
    table1_methods,
    table1_split,
    tally,
)
from faceillum.core import hemisphere, resize, unit_rows
from faceillum.shading import head

MODELS = [
    Correlation(),
    Eigenfaces(),
    Eigenfaces(10, skip=1, whiten=True),
    PhotoSubspace(3),
    LightSubspace(hemisphere(9)),
    HarmonicSubspace(),
    ConeClassifier(rays=40),
]
every_model = pytest.mark.parametrize("model", MODELS, ids=lambda model: type(model).__name__)

# The other checks feed rows of features. What they ask is asked of images below.
CHECKS_WITHOUT_DATA = [
    "check_estimator_cloneable",
    "check_estimator_repr",
    "check_estimator_tags_renamed",
    "check_valid_tag_types",
    "check_mixin_order",
    "check_no_attributes_set_in_init",
    "check_do_not_raise_errors_in_init_or_set_params",
    "check_parameters_default_constructible",
    "check_get_params_invariance",
    "check_set_params",
    "check_estimators_unfitted",
]


@pytest.fixture(scope="module")
def few(faces):
    """Three small people with integer labels."""
    some = faces.of(*faces.names[:3])
    images = np.array([resize(image, (48, 42)) for image in some.images])
    return fi.Faces(images, np.repeat([30, 10, 20], 64), some.lights)


@pytest.fixture(scope="module")
def shapes(few):
    return few.surfaces()


def fitted(model, known, shapes):
    extras = {"surfaces": shapes} if hasattr(model, "_render") else {}
    return model.fit(known.images, known.people, **extras)


@every_model
def test_the_estimator_checks_that_need_no_data(model):
    for check in CHECKS_WITHOUT_DATA:
        getattr(estimator_checks, check)(type(model).__name__, clone(model))


@every_model
def test_the_estimator_contract_on_images(model, few, shapes):
    known, probes = few[few.subsets == 1], few[few.subsets == 2]
    known.images.flags.writeable = probes.images.flags.writeable = False
    model = clone(model)
    with pytest.raises(NotFittedError):
        model.predict(probes.images)

    parameters = model.get_params()
    assert fitted(model, known.of(10, 20), shapes) is model
    named = fitted(model, known, shapes).predict(probes.images)  # the first fit leaves no trace
    assert all(model.get_params()[name] is value for name, value in parameters.items())
    assert model.classes_.tolist() == [10, 20, 30] and named.dtype == few.people.dtype
    assert model.score(probes.images, probes.people) > 0.8

    scores = model.decision_function(probes.images)
    assert scores.shape == (len(probes), 3) and (model.classes_[scores.argmax(1)] == named).all()

    assert model.predict(probes.images[::-1]).tolist() == named[::-1].tolist()
    assert model.predict(list(probes.images[:1])).tolist() == named[:1].tolist()
    assert pickle.loads(pickle.dumps(model)).predict(probes.images).tolist() == named.tolist()


@every_model
def test_bad_labels_and_images_are_refused(model, few):
    images = few.images[:3]
    for labels in ([1, np.nan, 2], np.array(["a", np.nan, "b"], object), ["a", None, "b"], [1, 2]):
        with pytest.raises(ValueError, match="label"):
            clone(model).fit(images, labels)
    with pytest.raises(ValueError, match="NaN"):
        clone(model).fit(images * np.nan, [1, 2, 3])


@pytest.mark.parametrize(
    ("model", "grid", "needs_lights"),
    [
        (PhotoSubspace(), {"dimension": [1, 4]}, False),
        (Eigenfaces(whiten=True), {"components": [1, 12]}, False),
        (ConeClassifier(), {"rays": [2, 40]}, True),
    ],
)
def test_grid_search_with_integer_labels(model, grid, needs_lights, few):
    some = few[few.subsets <= 4]
    split = [(np.flatnonzero(some.subsets < 4), np.flatnonzero(some.subsets == 4))]
    search = GridSearchCV(model, grid, cv=split, error_score="raise", refit=False)
    search.fit(some.images, some.people, **({"lights": some.lights} if needs_lights else {}))
    assert search.best_index_ == 1 and search.best_score_ > 0.5


@pytest.mark.parametrize("model", [PhotoSubspace(0), Eigenfaces(skip=-1), ConeClassifier(rays=2.5)])
def test_bad_parameters_are_refused(model, few, shapes):
    with pytest.raises(ValueError, match="whole number"):
        fitted(model, few, shapes)


def test_a_model_that_renders_names_what_it_lacks(few, shapes):
    with pytest.raises(ValueError, match="needs the lights"):
        ConeClassifier().fit(few.images, few.people)
    with pytest.raises(ValueError, match=r"no surface for \[20, 30\]"):
        ConeClassifier().fit(few.images, few.people, surfaces={10: shapes[10]})


def test_the_cone_holds_lights_from_behind():
    heads = {seed: head(seed).resized((48, 42)) for seed in range(1, 6)}
    behind = fi.direction([110, -110, 120, -120], [15, 40, 0, -20])
    probes = np.concatenate([fi.render(shape, behind) for shape in heads.values()])
    people = np.repeat(list(heads), len(behind))
    assert ConeClassifier().fit(probes, people, surfaces=heads).score(probes, people) >= 0.9


class AlwaysTen:
    """Not a scikit-learn estimator."""

    def fit(self, images, people, lights):
        assert len(images) == len(lights) == 21
        return self

    def predict(self, images):
        return [10] * len(images)


def test_table_1_scores_subsets_1_to_4_with_the_enrolled(few):
    errors = table1({"ten": AlwaysTen(), "cone": ConeClassifier(rays=40)}, few)
    assert errors.columns.tolist() == ["method", "subset", "errors", "total"]
    assert errors.total.tolist() == [21, 36, 36, 42] * 2
    assert errors.errors[:4].tolist() == [14, 24, 24, 28]
    assert error_rates(errors).loc["ten"].to_dict() == {"1&2": 66.7, "3": 66.7, "4": 66.7}
    assert error_rates(errors).index.tolist() == ["ten", "cone"]


def test_table_1_takes_other_subsets_and_people(few):
    errors = table1({"plain": Correlation()}, few, subsets=[3, 5], people=[30, 10])
    assert errors[["subset", "total"]].to_numpy().tolist() == [[3, 24], [5, 38]]


def test_table_1s_methods_take_the_rays_and_the_lights(shapes):
    methods = table1_methods(shapes[10], n=4, rays=20)
    assert len(methods["9PL"].chosen) == len(methods["9PL'"].chosen) == 4
    assert methods["Cones cast"].rays == methods["Cones attached"].rays == 20


def test_each_probes_answer_is_kept(few):
    enrolled, probes = table1_split(few)
    answers = name_probes({"ten": AlwaysTen(), "plain": Correlation()}, enrolled, probes)
    plain = answers.query("method == 'plain'")
    named = Correlation().fit(enrolled.images, enrolled.people).predict(probes.images)
    assert plain.probe.tolist() == list(range(len(probes))) and (plain.answer == named).all()
    assert (plain.wrong == (named != probes.people)).all()
    assert np.allclose(fi.direction(plain.azimuth, plain.elevation), probes.lights, atol=1e-3)
    assert tally(answers).groupby("method").errors.sum()["plain"] == plain.wrong.sum() > 0


def test_scores_are_minus_the_squared_distances(few):
    known, probes = few[few.nearest()], few.images[5::40]
    model = PhotoSubspace().fit(known.images, known.people)
    cosines = unit_rows(probes) @ unit_rows(known.images).T
    np.testing.assert_allclose(model.decision_function(probes), cosines**2 - 1, atol=1e-4)


def test_counting_errors_without_lights(few):
    unlit = fi.Faces(few.images, few.people)
    errors = count_errors({"itself": Correlation()}, unlit, unlit)
    assert error_rates(errors).to_dict() == {"all": {"itself": 0}}
    with pytest.raises(ValueError, match="no light directions"):
        table1({"itself": Correlation()}, unlit)


def test_the_manuals_recipe_adds_a_row(capsys, monkeypatch, faces):
    manual = (Path(__file__).parents[2] / "docs" / "api.md").read_text()
    blocks = re.findall(r"```python\n(.*?)```", manual, re.DOTALL)
    (recipe,) = (block for block in blocks if "table1(" in block)
    monkeypatch.setattr(fi, "load_faces", lambda: faces)
    exec(recipe, {"fi": fi})
    assert re.search(r"Mine +0\.0 +[\d.]+ +[\d.]+", capsys.readouterr().out)
