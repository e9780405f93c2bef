"""The experiment of Table 1, for the paper's methods and for any other (notebook 05).

A method is an object with `fit(images, people)` and `predict(images)`. If its `fit` also takes
`lights` or `surfaces`, it gets them.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from ..core.parallel import each
from ..data.faces import Faces
from ..shading.surfaces import Surface
from .baselines import Correlation, Eigenfaces
from .choosing import choose_lights
from .classifiers import ConeClassifier, HarmonicSubspace, LightSubspace, PhotoSubspace

Methods = Mapping[str, Any]
Surfaces = Mapping[str, Surface]


def table1_methods(donor: Surface) -> dict[str, Any]:
    """Table 1's rows, and the harmonic images. The nine lights are chosen for `donor`'s face."""
    return {
        "Correlation": Correlation(),
        "Eigenfaces": Eigenfaces(),
        "Eigenfaces w/o first 3": Eigenfaces(skip=3),
        "3D linear subspace": PhotoSubspace(3),
        "Cones attached": ConeClassifier(cast_shadows=False),
        "9PL": LightSubspace(choose_lights(donor, method="9pl")),
        "9PL'": LightSubspace(choose_lights(donor, method="volume")),
        "Cones cast": ConeClassifier(),
        "Harmonic images": HarmonicSubspace(),
    }


def table1(methods: Methods, faces: Faces, surfaces: Surfaces | None = None) -> pd.DataFrame:
    """`count_errors` as in the paper: the first ten people, enrolled from subset 1.

    All their photographs of subsets 1 to 4 are scored, the enrolled ones included.
    """
    ten = faces.of(*faces.names[:10])
    enrolled = ten[ten.modelling()]
    if missing := sorted(set(ten.names) - set(enrolled.names)):
        raise ValueError(f"Table 1 needs three lights that are not coplanar for {missing}")
    return count_errors(methods, enrolled, ten[np.isin(_subsets(ten), [1, 2, 3, 4])], surfaces)


def count_errors(
    methods: Methods, enrolled: Faces, probes: Faces, surfaces: Surfaces | None = None
) -> pd.DataFrame:
    """Fit a copy of each method to `enrolled`, and name `probes`: method, subset, errors, total.

    `surfaces` are recovered from `enrolled` unless given. Without lights, every subset is 0.
    """
    if not len(probes):
        raise ValueError("there are no photographs to score")
    renders = any(has_fit_parameter(method, "surfaces") for method in methods.values())
    if surfaces is None and renders:
        surfaces = enrolled.surfaces()
    extras = {"lights": enrolled.lights, "surfaces": surfaces}

    def mistakes(method: Any) -> np.ndarray:
        model = clone(method, safe=False)
        wanted = {name: value for name, value in extras.items() if has_fit_parameter(model, name)}
        model.fit(enrolled.images, enrolled.people, **wanted)
        return np.asarray(model.predict(probes.images)) != probes.people

    subsets, rows = _subsets(probes), []
    for name, wrong in zip(methods, each(mistakes, methods.values(), local=True)):
        for subset in np.unique(subsets):
            rows.append((name, subset, wrong[subsets == subset].sum(), np.sum(subsets == subset)))
    return pd.DataFrame(rows, columns=["method", "subset", "errors", "total"])


def error_rates(errors: pd.DataFrame) -> pd.DataFrame:
    """Errors in percent, a row for each method. Subsets 1 and 2 are merged, as in the paper."""
    merged = {1: "1&2", 2: "1&2"} if {1, 2} <= set(errors.subset) else {}
    columns = [{0: "all", **merged}.get(subset, str(subset)) for subset in errors.subset]
    sums = errors.assign(subset=columns).groupby(["method", "subset"], sort=False).sum()
    return (100 * sums.errors / sums.total).unstack(sort=False).round(1)


def _subsets(faces: Faces) -> np.ndarray:
    subsets = faces.subsets
    return np.zeros(len(faces), int) if subsets is None else subsets
