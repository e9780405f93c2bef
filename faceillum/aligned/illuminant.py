"""The light on an aligned face, by regression from made-up examples (notebook 06).

    light, directionality = LightEstimator().estimate(face)

The network reads the face's coarse shading, and where the shading's edges lie and which way they
face. It has practised on rendered heads and on photographs: see `training/illuminant.py`.
"""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import require_light, to_gray
from ..data.faces import Faces
from .learned import Learned
from .light_features import read_light

DIFFUSE_BELOW = 0.3  # the directionality under which light is called diffuse


class LightEstimator(Learned):
    """Finds the main light on aligned faces: `estimate_light(image, aligned=True)`.

    Parameters
    ----------
    coefficients : dict of arrays, optional
        Those of another `LightEstimator`. By default the shipped ones; `fit` and `load` give
        others.

    References
    ----------
    R. Brunelli, "Estimation of Pose and Illuminant Direction for Face Processing", Image and Vision
    Computing, 1997, for learning the light from synthesised examples.

    Examples
    --------
    >>> import faceillum as fi
    >>> from faceillum.shading import head
    >>> face = fi.render(head(1), fi.direction(40, 20))[0]
    >>> light, directionality = fi.LightEstimator().estimate(face)
    >>> [int(round(angle, -1)) for angle in fi.angles(light)], round(directionality, 1)
    ([40, 20], 1.0)
    """

    file = "illuminant.npz"

    def fit(self, faces: Faces, heads: int = 2400, copies: int = 20, seed: int = 0) -> Self:
        """Learn from `copies` of each photograph, altered at random, and from rendered `heads`."""
        from .training.illuminant import learn_light

        self._coefficients = learn_light(faces, heads, copies, seed)
        return self

    def estimate(self, face: ArrayLike) -> tuple[np.ndarray, float]:
        """The unit vector toward the main light, and that light's share of the brightness."""
        return read_light(self.coefficients, require_light(to_gray(face)), np.zeros(0))
