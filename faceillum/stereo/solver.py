"""Photometric stereo: a surface from photographs under known lights (notebooks 01 and 11).

    surface = photometric_stereo(images, lights)

Small copies show whether this is a face, and whether it moved. A sample of pixels shows its
materials and the lamps' strengths. Then every pixel is fitted, and the normals are integrated.
"""

import warnings
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from ..core.directions import FRONTAL, angle_between, as_lights, coplanar
from ..core.warps import resize
from ..shading.surfaces import Surface
from .checks import why_not_these_lights
from .drift import steady
from .face_priors import is_face
from .heights import integrate, integrate_capped
from .lambertian import LambertianFit
from .masks import as_mask, foreground
from .photographs import Photographs
from .pixel_solvers import glossy_solver, matte_solver, solve_pixels

_SMALL_PIXELS = 40_000  # an aligned face fits

# What is assumed of an aligned face, and of nothing else.
_NARROW = 20  # degrees: among lights this frontal, gloss or a stronger flash looks like a tilt
_ROUGHNESS = 0.01  # how far albedo * normal may leave the height field, relative to the brightness
_STEEPEST = 2.5  # slope; one noisy grazing normal would raise a wall
_BRIGHTEST_SKIN = 1.1  # times the median albedo


def photometric_stereo(
    images: Iterable[ArrayLike],
    lights: ArrayLike,
    mask: ArrayLike | None = None,
    hollow: bool = False,
    trust_lights: bool = False,
) -> Surface:
    """Recover an object's normals, albedo and height from photographs under known lights.

    Highlights, shadows, clipping, drift and uneven lamps are allowed for. See docs/capture.md.

    Parameters
    ----------
    images : (N, H, W) or (N, H, W, 3) array, or a list of images
        Linear photographs from one camera, each under one distant lamp. Integers are not copied.
    lights : (N, 3) array
        Vectors toward the lamps: x right, y up, z to the camera. A length is a strength.
        At least three, not all in one plane.
    mask : (H, W) array, optional
        White, or True, on the object. Without one, a black backdrop is left out.
    hollow : bool
        Says that the object's outline faces inward, as a bowl's does. Shading alone cannot tell
        that from lights with both x and y reversed.
    trust_lights : bool
        Says that the lights are right, so that they are not checked.

    Returns
    -------
    Surface

    Warns
    -----
    UserWarning
        If the lights cannot be those of the photographs, naming the axes or the order that fit.

    References
    ----------
    .. [1] R. Woodham, "Photometric method for determining surface orientation from multiple
           images", Optical Engineering 19(1), 1980.

    Examples
    --------
    >>> import faceillum as fi
    >>> faces = fi.load_faces()
    >>> one = faces[faces.subsets == 1].of(faces.names[0])
    >>> fi.photometric_stereo(one.images, one.lights).normals.shape
    (192, 168, 3)
    """
    scene = Scene(images, lights, mask)
    if not trust_lights and (fault := why_not_these_lights(scene.fit, hollow)):
        warnings.warn(f"The surface will be wrong: {fault}.", stacklevel=2)
    return scene.recover()


def face_surface(images: Iterable[ArrayLike], lights: ArrayLike) -> Surface:
    """`photometric_stereo`; on a face, albedo far above the median is gloss, and is capped."""
    scene = Scene(images, lights, None)
    surface = scene.recover()
    if scene.face:
        brightest = _BRIGHTEST_SKIN * np.median(surface.albedo[surface.albedo > 0])
        surface.albedo = np.minimum(surface.albedo, brightest)
    return surface


class Scene:
    """Checked input, whether it shows an aligned `face`, and the matte `fit` of small copies."""

    def __init__(self, images: Iterable[ArrayLike], lights: ArrayLike, mask: ArrayLike | None):
        self.photos = photos = Photographs(images)
        self.lights = _checked_lights(lights, len(photos.images))
        small = photos.small(_SMALL_PIXELS)
        self.face = is_face(small, self.lights)
        if mask is not None:
            self.mask = as_mask(mask, photos.shape)
        else:
            self.mask = np.ones(photos.shape, bool) if self.face else foreground(photos.images)
        small_mask = resize(self.mask.astype(np.float32), small.shape[1:]) > 0
        self.fit = LambertianFit(small, self.lights, small_mask, photos.white)

    def recover(self) -> Surface:
        photos, inside = self.photos, self.mask
        narrow = self.face and angle_between(self.lights, FRONTAL).max() < _NARROW
        fit, drifts = steady(self.fit, self.face, level=narrow)
        if drifts is not None:  # they are between the small copies
            down, across = np.divide(inside.shape, fit.mask.shape)
            zoom = np.array([[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2], [0, 0, 1]])
            photos.drifts = zoom @ drifts @ np.linalg.inv(zoom)

        solver = matte_solver(fit.lights) if narrow else glossy_solver(photos, inside, self.lights)
        albedo, normals, colour = solve_pixels(photos, inside, solver)
        mask = None if inside.all() else inside
        capped = self.face and mask is None
        height = integrate_capped(normals, _STEEPEST) if capped else integrate(normals, inside)
        if narrow:  # such lights leave noisy normals, so those are drawn to the height field's
            del albedo, normals, colour
            guide = Surface.from_height(height).normals.reshape(-1, 3)
            solver = matte_solver(fit.lights, guide, pull=1e-6 + (fit.noise / _ROUGHNESS) ** 2)
            albedo, normals, colour = solve_pixels(photos, inside, solver)
        return Surface(albedo, normals, height, mask, colour)


def _checked_lights(lights: ArrayLike, count: int) -> np.ndarray:
    if lights is None:
        raise ValueError("there are no lights: lights_from_sphere or lights_from_face finds them")
    vectors = as_lights(lights).reshape(-1, 3)
    if len(vectors) != count:
        raise ValueError(f"{count} images do not match {len(vectors)} lights")
    if count < 3:
        raise ValueError(f"too few lights: photometric stereo needs at least 3, not {count}")
    if coplanar(vectors):
        raise ValueError("the lights are coplanar, so they cannot determine normals")
    return vectors
