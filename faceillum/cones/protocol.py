"""The experiment of Table 1, for the paper's methods and for any other (notebook 05).

A method is an object with `fit(images, people)` and `predict(images)`. If its `fit` also takes
`lights` or `surfaces`, it gets them.
"""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone
from sklearn.utils.validation import has_fit_parameter

from ..core.directions import angles, lighting_subsets
from ..core.parallel import each
from ..data.faces import Faces
from ..shading.surfaces import Surface
from .baselines import Correlation, Eigenfaces
from .choosing import choose_lights
from .classifiers import ConeClassifier, HarmonicSubspace, LightSubspace, PhotoSubspace

Methods = Mapping[str, Any]
Surfaces = Mapping[str, Surface] | None


def table1_methods(donor: Surface, n: int = 9, rays: int = 242) -> dict[str, Any]:
    """Table 1's rows, and the harmonic images.

    9PL and 9PL' have `n` lights, chosen for `donor`'s face, and the cones have `rays`.
    """
    return {
        "Correlation": Correlation(),
        "Eigenfaces": Eigenfaces(),
        "Eigenfaces w/o first 3": Eigenfaces(skip=3),
        "3D linear subspace": PhotoSubspace(3),
        "Cones attached": ConeClassifier(cast_shadows=False, rays=rays),
        "9PL": LightSubspace(choose_lights(donor, n, method="9pl")),
        "9PL'": LightSubspace(choose_lights(donor, n, method="volume")),
        "Cones cast": ConeClassifier(rays=rays),
        "Harmonic images": HarmonicSubspace(),
    }


def table1_split(
    faces: Faces, subsets: Sequence[int] = (1, 2, 3, 4), people: Sequence[str] | None = None
) -> tuple[Faces, Faces]:
    """The enrolled photographs, which are subset 1, and the probes, which are all of `subsets`.

    The defaults are the paper's: the first ten `people`, and the enrolled photographs scored too.
    """
    chosen = faces.of(*(faces.names[:10] if people is None else people))
    enrolled = chosen[chosen.modelling()]
    if missing := sorted(set(chosen.names) - set(enrolled.names)):
        raise ValueError(f"Table 1 needs three lights that are not coplanar for {missing}")
    return enrolled, chosen[np.isin(lighting_subsets(chosen.known_lights()), subsets)]


def table1(methods: Methods, faces: Faces, surfaces: Surfaces = None, **split: Any) -> pd.DataFrame:
    """`count_errors` on `table1_split`, which takes the keywords `subsets` and `people`."""
    return count_errors(methods, *table1_split(faces, **split), surfaces)


def name_probes(
    methods: Methods, enrolled: Faces, probes: Faces, surfaces: Surfaces = None
) -> pd.DataFrame:
    """Fit a copy of each method to `enrolled`, and give its answer for each of `probes`.

    The columns are method, probe (its index), person, subset, azimuth, elevation, answer and wrong.
    `surfaces` are recovered from `enrolled` unless given. Without lights, every subset is 0 and
    there are no angles.
    """
    if not len(probes):
        raise ValueError("there are no photographs to score")
    if surfaces is None and any(has_fit_parameter(one, "surfaces") for one in methods.values()):
        surfaces = enrolled.surfaces()
    extras = {"lights": enrolled.lights, "surfaces": surfaces}
    asked = pd.DataFrame({"person": probes.people, "subset": 0}).reset_index(names="probe")
    if probes.lights is not None:
        azimuth, elevation = np.round(angles(probes.lights), 1) + 0.0
        asked = asked.assign(subset=probes.subsets, azimuth=azimuth, elevation=elevation)

    def answers(method: Any) -> pd.DataFrame:
        model = clone(method, safe=False)
        wanted = {name: value for name, value in extras.items() if has_fit_parameter(model, name)}
        model.fit(enrolled.images, enrolled.people, **wanted)
        named = np.asarray(model.predict(probes.images))
        return asked.assign(answer=named, wrong=named != probes.people)

    tables = each(answers, methods.values(), local=True)
    return pd.concat(tables, keys=methods, names=["method"]).reset_index(0).reset_index(drop=True)


def tally(answers: pd.DataFrame) -> pd.DataFrame:
    """The rows of `name_probes`, counted: method, subset, errors, total."""
    counts = answers.groupby(["method", "subset"]).wrong.agg(errors="sum", total="size")
    return counts.loc[answers.method.unique()].reset_index()


def count_errors(
    methods: Methods, enrolled: Faces, probes: Faces, surfaces: Surfaces = None
) -> pd.DataFrame:
    """The `tally` of `name_probes`."""
    return tally(name_probes(methods, enrolled, probes, surfaces))


def error_rates(errors: pd.DataFrame) -> pd.DataFrame:
    """Errors in percent, a row for each method. Subsets 1 and 2 are merged, as in the paper."""
    merged = {1: "1&2", 2: "1&2"} if {1, 2} <= set(errors.subset) else {}
    columns = [{0: "all", **merged}.get(subset, str(subset)) for subset in errors.subset]
    sums = errors.assign(subset=columns).groupby(["method", "subset"], sort=False).sum()
    return (100 * sums.errors / sums.total).unstack(sort=False).round(1)
