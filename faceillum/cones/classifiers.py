"""Table 1's model-based classifiers, as scikit-learn estimators (notebook 05).

Each turns a person's photographs into a few images, and names the person whose span or cone of
those images lies nearest to the probe.
"""

from collections.abc import Iterable, Mapping
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from ..core.arrays import as_list, as_people, as_stack
from ..core.directions import as_lights, sphere
from ..core.filters import unit_rows
from ..core.parallel import each
from ..core.warps import resize
from ..shading.harmonics import harmonic_images
from ..shading.rendering import render
from ..shading.surfaces import Surface
from ..stereo.solver import face_surface
from .distances import Cone, nearest_cone

_COMPARED_AT = (48, 42)  # a quarter of the crop, which forgives a drift of a pixel or two


def shrunk(images: Iterable[np.ndarray], shape: tuple[int, int] = _COMPARED_AT) -> np.ndarray:
    return np.array([resize(image, shape) for image in images])


def require_count(name: str, value: object, least: int = 1) -> None:
    if not isinstance(value, int | np.integer) or value < least:
        raise ValueError(f"{name} must be a whole number from {least} up, not {value!r}")


class FaceClassifier(ClassifierMixin, BaseEstimator):
    """A classifier whose samples are aligned faces, not rows of features.

    Its `decision_function` gives scores (N, people) in the order of `classes_`, even for two
    people. The higher, the likelier.
    """

    def predict(self, images: Iterable[ArrayLike]) -> np.ndarray:
        best = self.decision_function(images).argmax(axis=1)
        return self.classes_[best]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array = False
        tags.input_tags.three_d_array = True
        return tags


class _NearestModel(FaceClassifier):
    models_: list[Cone]
    _distance = staticmethod(Cone.span_distance)

    def decision_function(self, images: Iterable[ArrayLike]) -> np.ndarray:
        """Minus the share of each image's energy that each person's model misses, (N, people)."""
        check_is_fitted(self)
        probes = shrunk(as_list(images))
        return -np.transpose([self._distance(model, probes) for model in self.models_])


class PhotoSubspace(_NearestModel):
    """The span of the photographs themselves, or of their first `dimension` principal images."""

    def __init__(self, dimension: int | None = None) -> None:
        self.dimension = dimension

    def fit(
        self, images: Iterable[ArrayLike], people: ArrayLike, lights: ArrayLike | None = None
    ) -> Self:
        """Enrol aligned faces. Their `lights` are not needed."""
        if self.dimension is not None:
            require_count("dimension", self.dimension)
        photos = unit_rows(shrunk(as_list(images)))
        labels = as_people(people, len(photos))
        self.classes_ = np.unique(labels)
        self.models_ = [self._model(photos[labels == name]) for name in self.classes_]
        return self

    def _model(self, photos: np.ndarray) -> Cone:
        _, strengths, principal = np.linalg.svd(photos, full_matrices=False)
        real = strengths > 1e-5 * strengths[0]  # a repeated photograph adds only rounding errors
        return Cone(principal[real][: self.dimension])


class _RenderedModel(_NearestModel):
    def fit(
        self,
        images: Iterable[ArrayLike],
        people: ArrayLike,
        lights: ArrayLike | None = None,
        surfaces: Mapping[str, Surface] | None = None,
    ) -> Self:
        """Enrol aligned faces, given either the photographs' `lights` or each person's surface."""
        photos = as_list(images)
        labels = as_people(people, len(photos))
        names = np.unique(labels)
        if surfaces is not None:
            if missing := [name for name in names.tolist() if name not in surfaces]:
                raise ValueError(f"there is no surface for {missing}")
            shapes = [surfaces[name] for name in names]
        elif lights is not None:
            shapes = _recover(as_stack(photos), labels, as_lights(lights))
        else:
            raise ValueError(f"{type(self).__name__} needs the lights of the photographs")
        self.models_ = each(lambda shape: Cone(shrunk(self._render(shape))), shapes, local=True)
        self.classes_ = names
        return self

    def _render(self, surface: Surface) -> np.ndarray:
        raise NotImplementedError


def _recover(photos: np.ndarray, labels: np.ndarray, lights: np.ndarray) -> list[Surface]:
    """Each person's surface, in the order of their sorted labels."""
    if lights.shape != (len(photos), 3):
        raise ValueError(f"{len(photos)} images do not match lights of shape {lights.shape}")
    masks = [labels == name for name in np.unique(labels)]
    return each(lambda own: face_surface(photos[own], lights[own]), masks, local=True)


class LightSubspace(_RenderedModel):
    """The span of renders under a few chosen lights: 9PL and 9PL'."""

    def __init__(self, chosen: ArrayLike) -> None:
        self.chosen = chosen

    def _render(self, surface: Surface) -> np.ndarray:
        return render(surface, self.chosen)


class HarmonicSubspace(_RenderedModel):
    """The span of the nine harmonic images."""

    def __init__(self, cast_shadows: bool = True) -> None:
        self.cast_shadows = cast_shadows

    def _render(self, surface: Surface) -> np.ndarray:
        return harmonic_images(surface, self.cast_shadows)


class ConeClassifier(_RenderedModel):
    """The illumination cone, sampled at `rays` lights over the whole sphere.

    Lights behind the face graze it too, and Yale B's reach 130 degrees from the camera.
    """

    _distance = staticmethod(Cone.distance)

    def __init__(self, cast_shadows: bool = True, rays: int = 242) -> None:
        self.cast_shadows = cast_shadows
        self.rays = rays

    def _render(self, surface: Surface) -> np.ndarray:
        require_count("rays", self.rays)
        return render(surface, sphere(self.rays), self.cast_shadows)

    def predict(self, images: Iterable[ArrayLike]) -> np.ndarray:
        """Much faster than `decision_function`, since the losers' distances are not needed."""
        check_is_fitted(self)
        return self.classes_[nearest_cone(self.models_, shrunk(as_list(images)))]
