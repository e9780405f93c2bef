"""Choosing the few lights whose images span a face's illumination cone (notebook 04)."""

from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import ArrayLike

from ..core.directions import hemisphere, in_front, unit
from ..shading.rendering import ray_products, render
from ..shading.surfaces import Surface
from .distances import basis_images
from .greedy import greedy_search
from .residual import least_residual


def choose_lights(
    surfaces: Surface | Iterable[Surface] | Mapping[str, Surface],
    n: int = 9,
    candidates: ArrayLike | None = None,
    method: str = "residual",
) -> np.ndarray:
    """The few lights whose images best span the illumination cones of one or more faces.

    Parameters
    ----------
    surfaces : Surface, or a list or dict of them
        The faces that the lights should serve.
    n : int
        How many lights to choose.
    candidates : (K, 3) array, optional
        Vectors toward the places where a lamp can stand. By default, 592 in front of the face.
    method : {"residual", "volume", "9pl"}
        "residual" minimises the mean squared distance of the cone's unit rays to the subspace.
        "volume" is the greedy search of [1]_ (9PL'), and "9pl" its authors' earlier rule. As in
        its section 4.2, those two pass over candidates behind the face.

    Returns
    -------
    lights : (n, 3) array
        Unit vectors: the most frontal first for "residual", and otherwise in the order chosen.

    References
    ----------
    .. [1] Ho, Lee and Kriegman, "On Reducing the Complexity of Illumination Cones for Face
           Recognition", Eq. 19.

    Examples
    --------
    >>> import faceillum as fi
    >>> from faceillum.shading import head
    >>> rig = fi.direction([-70, -10, 0, 10, 70], 0)
    >>> azimuths, _ = fi.angles(fi.choose_lights(head(1), 3, rig))
    >>> sorted(azimuths.round().tolist())
    [-70.0, 0.0, 70.0]
    """
    surfaces = surfaces.values() if isinstance(surfaces, Mapping) else surfaces
    faces = [surfaces] if isinstance(surfaces, Surface) else list(surfaces)
    if not faces or not all(isinstance(face, Surface) and face.albedo.any() for face in faces):
        raise ValueError("choose_lights needs at least one Surface, and none that is all black")
    if method not in ("residual", "volume", "9pl"):
        raise ValueError(f"method must be 'residual', 'volume' or '9pl', not {method!r}")

    lights = hemisphere() if candidates is None else unit(candidates).reshape(-1, 3)
    where = ""
    if method != "residual":
        lights, where = lights[in_front(lights)], " in front of the face"
    if not isinstance(n, int | np.integer) or not 1 <= n <= len(lights):
        raise ValueError(f"cannot choose {n!r} lights among {len(lights)} candidates{where}")

    if method == "residual":
        chosen = least_residual(faces, lights, n)
    else:
        chosen = greedy_search(faces, lights, n, method)
    if len(chosen) < n:
        raise ValueError(
            f"too few candidates give independent images, {len(chosen)} for {n} lights: "
            "some repeat or leave the face black"
        )
    return lights[chosen]


def cone_residuals(surface: Surface, choices: Iterable[ArrayLike]) -> np.ndarray:
    """How much of the cone each choice of lights misses.

    That is the mean squared distance, to the span of the choice's images, of the unit rays under
    the paper's 592 lights in front of the face.
    """
    bases = [basis_images(render(surface, lights)) for lights in choices]
    products = ray_products(surface, hemisphere(), np.concatenate(bases))
    owners = np.repeat(np.arange(len(bases)), [len(basis) for basis in bases])
    return 1 - np.bincount(owners, weights=np.mean(products**2, axis=0))
