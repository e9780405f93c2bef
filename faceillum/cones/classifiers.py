"""Table 1's model-based classifiers, as scikit-learn estimators (notebook 05).

Each turns a person's photographs into a few images, and names the person whose span or cone of
those images lies nearest to the probe.
"""

from collections.abc import Iterable, Mapping
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from ..core.arrays import as_list, as_people, as_stack
from ..core.directions import as_lights, hemisphere
from ..core.filters import unit_rows
from ..core.parallel import each
from ..core.warps import resize
from ..shading.harmonics import harmonic_images
from ..shading.rendering import render
from ..shading.stereo import face_surface
from ..shading.surfaces import Surface
from .distances import Cone, nearest_cone

_COMPARED_AT = (48, 42)


def _shrink(images: Iterable[np.ndarray]) -> np.ndarray:
    return np.array([resize(image, _COMPARED_AT) for image in images])


class _NearestModel(ClassifierMixin, BaseEstimator):
    def fit(
        self,
        images: Iterable[ArrayLike],
        people: ArrayLike,
        lights: ArrayLike | None = None,
        surfaces: Mapping[str, Surface] | None = None,
    ) -> Self:
        """Enrol aligned faces. Models that render need the photographs' `lights`, or each person's surface."""
        photos = as_stack(images)
        labels = as_people(people, len(photos))
        vectors = None if lights is None else as_lights(lights)
        if vectors is not None and vectors.shape != (len(photos), 3):
            raise ValueError(f"{len(photos)} images do not match lights of shape {vectors.shape}")

        def model(name: str) -> Cone:
            own = labels == name
            if isinstance(self, PhotoSubspace):
                return Cone(self.principal(_shrink(photos[own])))
            if surfaces is not None:
                return Cone(_shrink(self._render(surfaces[name])))
            if vectors is None:
                raise ValueError(f"{type(self).__name__} needs the lights of the photographs")
            return Cone(_shrink(self._render(face_surface(photos[own], vectors[own]))))

        self.classes_ = np.unique(labels)
        self.models_ = each(model, self.classes_, local=True)
        return self

    def predict(self, images: Iterable[ArrayLike]) -> np.ndarray:
        check_is_fitted(self)
        return self.classes_[self._nearest(_shrink(as_list(images)))]

    def _render(self, surface: Surface) -> np.ndarray:
        raise NotImplementedError

    def _nearest(self, probes: np.ndarray) -> np.ndarray:
        return np.argmin([model.span_distance(probes) for model in self.models_], axis=0)


class PhotoSubspace(_NearestModel):
    """The span of the photographs themselves, or of their first `dimension` principal images."""

    def __init__(self, dimension: int | None = None) -> None:
        self.dimension = dimension

    def principal(self, photos: np.ndarray) -> np.ndarray:
        return np.linalg.svd(unit_rows(photos), full_matrices=False)[2][: self.dimension]


class LightSubspace(_NearestModel):
    """The span of renders under a few chosen lights: 9PL and 9PL'."""

    def __init__(self, chosen: ArrayLike) -> None:
        self.chosen = chosen

    def _render(self, surface: Surface) -> np.ndarray:
        return render(surface, self.chosen)


class HarmonicSubspace(_NearestModel):
    """The span of the nine harmonic images."""

    def __init__(self, cast_shadows: bool = True) -> None:
        self.cast_shadows = cast_shadows

    def _render(self, surface: Surface) -> np.ndarray:
        return harmonic_images(surface, self.cast_shadows)


class ConeClassifier(_NearestModel):
    """The illumination cone, sampled at `rays` lights in front of the face."""

    def __init__(self, cast_shadows: bool = True, rays: int = 121) -> None:
        self.cast_shadows = cast_shadows
        self.rays = rays

    def _render(self, surface: Surface) -> np.ndarray:
        return render(surface, hemisphere(self.rays), self.cast_shadows)

    def _nearest(self, probes: np.ndarray) -> np.ndarray:
        return nearest_cone(self.models_, probes)
