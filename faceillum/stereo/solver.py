"""Photometric stereo: a surface from photographs under known lights (notebooks 01 and 11).

    surface = photometric_stereo(images, lights)

Small copies show whether this is a face, and whether it moved. A sample of pixels shows its
materials and the lamps' strengths. Then every pixel is fitted, and the normals are integrated.
"""

import dataclasses
import warnings
from collections.abc import Callable, Iterable
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import to_gray
from ..core.directions import FRONTAL, angle_between, as_lights, coplanar, direction
from ..core.parallel import each
from ..core.warps import resize
from ..shading.surfaces import Surface
from .checks import why_not_these_lights
from .face_priors import is_face
from .heights import integrate, integrate_capped
from .lambertian import LambertianFit, least_squares, matte_weights, steady
from .materials import Learnt, learn
from .palettes import Pixels
from .photographs import Photographs, as_mask, sample_of
from .reflectance import predict

# Where no lamp's n.l reaches 0.7, albedo may pass that of the sample's well-lit pixels by a fifth.
_WELL_LIT, _UNSAMPLED = 0.7, 1.2
_COLOUR_LAMP = direction([45], 0).astype(np.float32)  # as in colorimetry's 45°/0° geometry

# What is assumed of an aligned face, and of nothing else.
_NARROW = 20  # degrees: among lights this frontal, gloss or a stronger flash looks like a tilt
_ROUGHNESS = 0.01  # how far albedo * normal may leave the height field, relative to the brightness
_STEEPEST = 2.5  # slope; one noisy grazing normal would raise a wall
_BRIGHTEST_SKIN = 1.1  # times the median albedo

# From grey values and clipped ones (K, P), and their pixels' flat indices, to albedo * normal
# (P, 3) and to each value's weight (K, P) in the pixel's colour.
Solver = Callable[[np.ndarray, np.ndarray, np.ndarray], tuple[np.ndarray, np.ndarray]]


def photometric_stereo(
    images: Iterable[ArrayLike],
    lights: ArrayLike,
    mask: ArrayLike | None = None,
    hollow: bool = False,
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
    scene = _Scene.of(images, lights, mask)
    if fault := scene.fault(hollow):
        warnings.warn(f"The surface will be wrong: {fault}.", stacklevel=2)
    return _recover(scene)


def check_lights(
    images: Iterable[ArrayLike], lights: ArrayLike, mask: ArrayLike | None, hollow: bool = False
) -> None:
    """Raise as a ValueError what `photometric_stereo` would only warn of."""
    if fault := _Scene.of(images, lights, mask).fault(hollow):
        raise ValueError(fault)


def face_surface(images: Iterable[ArrayLike], lights: ArrayLike) -> Surface:
    """`photometric_stereo`; on a face, albedo far above the median is gloss, and is capped."""
    scene = _Scene.of(images, lights, None)
    surface = _recover(scene)
    if not scene.face:
        return surface
    brightest = _BRIGHTEST_SKIN * np.median(surface.albedo[surface.albedo > 0])
    return dataclasses.replace(surface, albedo=np.minimum(surface.albedo, brightest))


class _Scene(NamedTuple):
    """Checked input, with small grey copies, and whether they show an aligned face."""

    photos: Photographs
    lights: np.ndarray
    mask: np.ndarray
    small: np.ndarray
    small_mask: np.ndarray
    face: bool

    @classmethod
    def of(cls, images: Iterable[ArrayLike], lights: ArrayLike, mask: ArrayLike | None) -> "_Scene":
        photos = Photographs(images)
        vectors = _checked_lights(lights, len(photos))
        small = photos.small()
        face = is_face(small, vectors)
        if mask is not None:
            inside = as_mask(mask, photos.shape)
        else:
            inside = np.ones(photos.shape, bool) if face else photos.foreground()
        small_mask = resize(inside.astype(np.float32), small.shape[1:]) > 0
        return cls(photos, vectors, inside, small, small_mask, face)

    def fault(self, hollow: bool) -> str:
        white = self.photos.white
        return why_not_these_lights(self.small, self.lights, self.small_mask, white, hollow)


def _recover(scene: _Scene) -> Surface:
    photos, vectors, inside, small, small_mask, face = scene
    narrow = face and angle_between(vectors, FRONTAL).max() < _NARROW
    fit = LambertianFit(small, vectors, small_mask, photos.white)
    if len(photos) > 3:  # three lights fit any photographs, so they cannot reveal drift
        fit, drifts = steady(fit, face, level=narrow)
        if drifts is not None:
            photos.drifts = _enlarged(drifts, small.shape[1:], photos.shape)

    solver = _matte_solver(fit.lights) if narrow else _glossy_solver(photos, vectors, inside)
    albedo, normals, colour = _solve(photos, inside, solver)
    whole = bool(inside.all())
    capped = face and whole
    height = integrate_capped(normals, _STEEPEST) if capped else integrate(normals, inside)
    if narrow:  # such lights leave noisy normals, so those are drawn to the height field's
        del albedo, normals, colour
        pull = 1e-6 + (fit.noise / _ROUGHNESS) ** 2
        albedo, normals, colour = _solve(photos, inside, _matte_solver(fit.lights, height, pull))
    return Surface(albedo, normals, height, None if whole else inside, colour)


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


def _enlarged(drifts: np.ndarray, small: tuple[int, ...], large: tuple[int, ...]) -> np.ndarray:
    """Affine maps (K, 2, 3) between small copies, as maps between the photographs."""
    down, across = np.divide(large, small)
    enlarge = np.array([[across, 0, (across - 1) / 2], [0, down, (down - 1) / 2], [0, 0, 1]])
    enlarged = enlarge[:2, :2] @ drifts @ np.linalg.inv(enlarge)
    enlarged[..., 2] += enlarge[:2, 2]
    return enlarged


def _learn(photos: Photographs, lights: np.ndarray, chosen: np.ndarray) -> Learnt:
    """The materials and lamps. Drifts that fit those no better only chased highlights, and go."""

    def from_sample() -> Learnt:
        sample = photos.at(chosen)
        return learn(to_gray(sample, 1), photos.clipped(sample), lights)

    drifts, photos.drifts = photos.drifts, None
    still = from_sample()
    if drifts is not None:
        photos.drifts = drifts
        if (moved := from_sample()).log_misfit < still.log_misfit:
            return moved
        photos.drifts = None
    return still


def _glossy_solver(photos: Photographs, lights: np.ndarray, mask: np.ndarray) -> Solver:
    chosen = sample_of(mask)
    palette, lamps, _ = _learn(photos, lights, chosen)
    ceiling = np.inf

    def solve(
        values: np.ndarray, clipped: np.ndarray, _: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        pixels = Pixels.of(values, clipped, lamps)
        fit = palette.fit(pixels)
        diffuse = fit.states[:3] * np.maximum(1 - fit.states[3], 1e-3)
        # A highlight has the lamp's colour, so colour comes from the values that have least of it.
        matte_share = np.clip((palette.lights @ diffuse) / (pixels.values + 1e-6), 1e-3, 1)
        diffuse = fit.states[:3] * _albedo_share(fit.states)
        # A cast shadow's edge can pass for a very bright surface that every lamp only grazes.
        believable = np.maximum(ceiling / pixels.level, pixels.values.max(0) / _WELL_LIT)
        diffuse *= np.minimum(1, believable / np.linalg.norm(diffuse, axis=0))
        return (diffuse * pixels.level).T, fit.weights * np.square(matte_share * matte_share)

    sample = photos.at(chosen)
    field = solve(to_gray(sample, 1), photos.clipped(sample), chosen)[0].astype(float)
    albedo = np.linalg.norm(field, axis=1)
    if (well_lit := (field @ palette.lights.T).max(1) > _WELL_LIT * albedo).any():
        ceiling = _UNSAMPLED * float(np.quantile(albedo[well_lit], 0.99))
    return solve


def _albedo_share(states: np.ndarray) -> np.ndarray:
    """The share of each pixel's brightness A that shows head-on, under a lamp 45 degrees aside.

    Materials that look alike can divide their light differently between the diffuse part and a
    broad lobe. The diffuse part alone would jump wherever neighbours chose different ones.
    """
    head_on = states.copy()
    head_on[:3] = FRONTAL[:, None]
    return np.maximum(predict(head_on, _COLOUR_LAMP)[0] / _COLOUR_LAMP[0, 2], 1e-3)


def _matte_solver(
    lights: np.ndarray, height: np.ndarray | None = None, pull: float = 1e-7
) -> Solver:
    """Least squares, drawn by `pull` to the normals of a height field."""
    guide = None if height is None else Surface.from_height(height).normals.reshape(-1, 3)

    def solve(
        values: np.ndarray, clipped: np.ndarray, pixels: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        weights = matte_weights(values, clipped)
        normals = FRONTAL if guide is None else guide[pixels]
        return least_squares(values, weights, lights, normals, pull), weights

    return solve


def _solve(
    photos: Photographs, mask: np.ndarray, solver: Solver
) -> tuple[np.ndarray, np.ndarray, np.ndarray | None]:
    """Albedo, normals and colour albedo. Outside the mask they are black, and face the camera."""
    albedo = np.zeros(photos.shape, np.float32)
    normals = np.full((*photos.shape, 3), FRONTAL, np.float32)
    colour = np.zeros_like(normals) if photos.in_colour else None

    def fill(pixels: np.ndarray) -> None:
        values = photos.at(pixels)
        field, weights = solver(to_gray(values, 1), photos.clipped(values), pixels)
        lengths = np.linalg.norm(field, axis=1, keepdims=True)
        directions = field / (lengths + 1e-30)
        directions[:, 2] = np.maximum(directions[:, 2], 1e-6)
        albedo.reshape(-1, 1)[pixels] = lengths
        normals.reshape(-1, 3)[pixels] = directions / np.linalg.norm(directions, axis=1)[:, None]
        if colour is not None:
            tint = np.maximum((weights.T[:, None] @ values.swapaxes(0, 1)), 0) + 1e-30
            colour.reshape(-1, 3)[pixels] = tint[:, 0] / to_gray(tint, 1) * lengths

    each(fill, photos.batches(mask), local=True)
    return albedo, normals, colour
