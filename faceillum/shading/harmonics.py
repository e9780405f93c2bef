"""Spherical harmonics up to degree two, and the images that they light (notebook 02)."""

import numpy as np
from numpy.typing import ArrayLike

from ..core.directions import sphere
from .rendering import render_sums
from .surfaces import Surface

NAMES = ("1", "y", "z", "x", "xy", "yz", "3z²-1", "xz", "x²-y²")
DEGREES = np.array([0, 1, 1, 1, 2, 2, 2, 2, 2])
_NORMS = np.sqrt(np.array([1, 3, 3, 3, 15, 15, 5 / 4, 15, 15 / 4]) / (4 * np.pi)).tolist()
_ATTENUATION = np.pi * np.array([1, 2 / 3, 1 / 4])  # of each degree by the Lambertian kernel


def spherical_harmonics(directions: ArrayLike) -> np.ndarray:
    """Eqs. 7-11 at unit vectors (..., 3): the nine real harmonics (9, ...), ordered as `NAMES`."""
    x, y, z = np.moveaxis(np.asarray(directions), -1, 0)
    polynomials = [np.ones_like(x), y, z, x, x * y, y * z, 3 * z * z - 1, x * z, x * x - y * y]
    return np.stack([norm * polynomial for norm, polynomial in zip(_NORMS, polynomials)])


def harmonic_images(surface: Surface, cast_shadows: bool = True, rays: int = 4098) -> np.ndarray:
    """A surface lit by each of the first nine spherical harmonics.

    Their span, the harmonic plane, holds nearly all of the surface's images under any light.

    Parameters
    ----------
    surface : Surface
        Of H x W pixels.
    cast_shadows : bool
        With them the images are sums of renders, as in [2]_; without, the closed form of [1]_.
    rays : int
        How many lights those sums take, spread over the sphere.

    Returns
    -------
    images : (9, H, W) float32 array
        Signed, in the order 1, y, z, x, xy, yz, 3z²-1, xz, x²-y².

    References
    ----------
    .. [1] Basri and Jacobs, "Lambertian Reflectance and Linear Subspaces", PAMI 2003.
    .. [2] Ho, Lee and Kriegman, "On Reducing the Complexity of Illumination Cones for Face
           Recognition", Eqs. 7-11.

    Examples
    --------
    >>> import faceillum as fi
    >>> from faceillum.cones import Cone
    >>> from faceillum.shading import head
    >>> nine = fi.harmonic_images(head(1))
    >>> side_lit = fi.render(head(1), fi.direction(40, 20))
    >>> print(Cone(nine).span_distance(side_lit) < 0.03)  # the share of its energy that is missed
    [ True]
    """
    if not cast_shadows:
        gains = _ATTENUATION[DEGREES, None, None].astype(np.float32)
        return gains * surface.albedo * spherical_harmonics(surface.normals)
    lights = sphere(rays)
    solid_angle = 4 * np.pi / rays
    return render_sums(surface, lights, solid_angle * spherical_harmonics(lights))
