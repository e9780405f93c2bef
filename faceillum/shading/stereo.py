"""Photometric stereo: a surface from photographs under known lights (notebook 01)."""

import contextlib
from collections.abc import Iterable

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ..core.arrays import as_stack
from ..core.crop import FACE_SHAPE
from ..core.directions import FRONTAL, angle_between, as_lights, coplanar, unit
from ..core.filters import blur, local_contrast
from .surfaces import Surface, integrate

_NARROW = 20  # degrees: among lights this frontal, a stronger flash looks like a tilted face
_BRIGHTEST_SKIN = 1.1
_ROUGHNESS = 0.01  # how far albedo * normal may leave the height field, relative to the brightness


def photometric_stereo(images: Iterable[ArrayLike], lights: ArrayLike) -> Surface:
    """Solve Eq. 1 for albedo * normal at each pixel, and integrate the normals to a height field.

    Shadowed and saturated values are discounted, drift and uneven flashes are undone, and the noisier
    the photographs are, the more the normals are drawn to those of the height field.
    """
    photos, vectors = as_stack(images), as_lights(lights).reshape(-1, 3)
    if len(vectors) != len(photos):
        raise ValueError(f"{len(photos)} images do not match {len(vectors)} lights")
    if len(vectors) < 3:
        raise ValueError(f"too few lights: photometric stereo needs at least 3, not {len(vectors)}")
    if coplanar(vectors):
        raise ValueError("the lights are coplanar, so they cannot determine normals")

    fit = _Fit(photos, vectors)
    if (
        len(photos) > 3
    ):  # three lights fit any photographs, so they cannot reveal drift or uneven flashes
        fit = fit.with_even_flashes()
        frontal = photos[unit(vectors)[:, 2].argmax()]
        for to_model in (False, True):
            references = fit.predicted if to_model else [frontal] * len(photos)
            steadied = _Fit(register(photos, references), vectors).with_even_flashes()
            if steadied.noise < 0.9 * fit.noise:
                fit = steadied
    smooth = Surface.from_height(integrate(_normals(fit.field)))
    field = fit.solve(smooth.normals, 1e-6 + (fit.noise / _ROUGHNESS) ** 2)
    return Surface(np.linalg.norm(field, axis=-1), _normals(field), smooth.height)


def face_surface(images: Iterable[ArrayLike], lights: ArrayLike) -> Surface:
    """`photometric_stereo` for skin: albedo well above the median is gloss or a collar, and is capped."""
    surface = photometric_stereo(images, lights)
    brightest = _BRIGHTEST_SKIN * np.median(surface.albedo[surface.albedo > 0])
    return Surface(np.minimum(surface.albedo, brightest), surface.normals, surface.height)


def register(images: np.ndarray, references: Iterable[np.ndarray]) -> np.ndarray:
    """Move each image onto its reference by the affine map that best matches their local contrast."""
    rows, columns = images.shape[1:]
    scale = rows / FACE_SHAPE[0]
    corners = np.array([[0, columns, 0, columns], [0, 0, rows, rows], [1, 1, 1, 1]])
    warps = np.tile(np.eye(3, dtype=np.float32), (len(images), 1, 1))
    for warp, image, reference in zip(warps, images, references):
        found = warp[:2].copy()
        with contextlib.suppress(cv2.error):  # no match: the image stays where it is
            for sigma, smoothing in ((8, 9), (4, 3)):
                target, moving = (local_contrast(one, sigma * scale) for one in (reference, image))
                stop = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 15, 1e-3)
                width = int(smoothing * scale) | 1
                found = cv2.findTransformECC(
                    target, moving, found, cv2.MOTION_AFFINE, stop, None, width
                )[1]
            if np.abs((found - warp[:2]) @ corners).max() < 0.06 * rows:
                warp[:2] = found
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return np.array(
        [
            cv2.warpAffine(
                image, warp[:2], (columns, rows), flags=flags, borderMode=cv2.BORDER_REPLICATE
            )
            for image, warp in zip(
                images, warps @ np.linalg.inv(warps.mean(0))
            )  # meet at the mean position
        ]
    )


def _normals(field: np.ndarray) -> np.ndarray:
    return unit(np.dstack([field[..., :2], np.maximum(field[..., 2], 1e-6)]))


class _Fit:
    """Weighted least squares for the field albedo * normal, (H, W, 3)."""

    def __init__(self, photos: np.ndarray, lights: np.ndarray) -> None:
        self.photos, self.lights = photos, lights
        shadowed = photos <= 0.1 * photos.max(0)
        saturated = (photos > 0.98) & (photos <= 1) & (photos.max() <= 1)
        self.weights = np.where(shadowed | saturated, np.float32(1e-4), np.float32(1))
        self.field = self.solve(FRONTAL, 1e-7)
        self.predicted = np.maximum(
            np.einsum("kc,hwc->khw", lights, self.field, optimize=True), 0, dtype="f"
        )
        sigma = (
            len(photos[0]) / FACE_SHAPE[0]
        )  # blurred, so that resampling alone does not look like a gain
        errors = np.array(
            [blur(error, sigma) for error in self.weights * (photos - self.predicted)]
        )
        self.noise = float(np.abs(errors).sum() / (self.weights * photos).sum())

    def solve(self, normals: np.ndarray, pull: float) -> np.ndarray:
        """The best field, with `pull` times its squared part across `normals` added to the cost."""
        products = self.lights[:, :, None] * self.lights[:, None, :]
        across = np.eye(3) * (1 + 1e-6) - normals[..., :, None] * normals[..., None, :].astype(
            float
        )
        matrices = (
            np.tensordot(self.weights, products, (0, 0))
            + pull * np.mean(self.lights**2) * 3 * across
        )
        sums = np.tensordot(self.weights * self.photos, self.lights, (0, 0))
        return np.linalg.solve(matrices, sums[..., None])[..., 0]

    def with_even_flashes(self) -> "_Fit":
        """The fit with each light's strength re-estimated, where the photographs show that they differ."""
        seen, expected = (
            (self.weights * images).sum((1, 2)) for images in (self.photos, self.predicted)
        )
        gains = np.clip((seen + 1e-9) / (expected + 1e-9), 0.5, 2)
        if gains.std() < 0.005:
            return self
        if angle_between(self.lights, FRONTAL).max() < _NARROW:
            gains = self.photos.mean((1, 2)) / self.lights[:, 2]  # assume that the face is level
        return _Fit(self.photos, self.lights * (gains / gains.mean())[:, None])
