"""Blurs, gradients and local contrast, which keep a face's detail and drop most of its lighting."""

import functools

import cv2
import numpy as np

from .warps import resize

_TURNS = np.radians(np.arange(0, 360, 30), dtype=np.float32)
_WAYS = np.c_[np.cos(_TURNS), np.sin(_TURNS)]
_MIRRORED_WAYS = (6 - np.arange(12)) % 12
_NARROWEST_VOTE = 0.85  # a cosine: an edge votes for the ways within 32 degrees of its own


def blur(image: np.ndarray, sigma: float) -> np.ndarray:
    """Gaussian blur; sigma is in pixels. Wide blurs are computed on a smaller image."""
    if (step := int(sigma / 3)) > 1 and min(image.shape[:2]) >= 8 * step:
        small = resize(image, (len(image) // step, image.shape[1] // step))
        return resize(blur(small, sigma * len(small) / len(image)), image.shape)
    width = 2 * int(3 * sigma + 0.5) + 1
    return cv2.GaussianBlur(image, (width, width), sigma, borderType=cv2.BORDER_REFLECT)


def local_contrast(image: np.ndarray, sigma: float) -> np.ndarray:
    """Brunelli's Eqs. 13-14: C' = I / blurred I, and C = C' up to 1, then 2 - 1/C'."""
    floor = 1e-4 * float(image.max()) + 1e-20
    ratio = (np.maximum(image, 0) + floor) / (np.maximum(blur(image, sigma), 0) + floor)
    return np.where(ratio <= 1, ratio, 2 - 1 / ratio)


def gradients(image: np.ndarray) -> np.ndarray:
    """Derivatives along columns and along rows, (2, H, W)."""
    across = cv2.Sobel(image, -1, 1, 0, scale=1 / 8, borderType=cv2.BORDER_REFLECT)
    down = cv2.Sobel(image, -1, 0, 1, scale=1 / 8, borderType=cv2.BORDER_REFLECT)
    return np.stack([across, down])


def as_bytes(image: np.ndarray) -> np.ndarray:
    """8 bits with the brightest pixel at 255, whatever the exposure."""
    return cv2.convertScaleAbs(image, alpha=255 / max(float(image.max()), 1e-30))


def edge_votes(slopes: np.ndarray) -> np.ndarray:
    """How strongly each pixel's gradient, (2, H, W), faces each of twelve ways: (12, H, W)."""
    flat = slopes.reshape(2, -1)
    votes = _WAYS @ flat
    votes -= _NARROWEST_VOTE * np.sqrt(flat[0] ** 2 + flat[1] ** 2)
    return np.maximum(votes, 0, out=votes).reshape(-1, *slopes.shape[1:])


def edge_histograms(
    votes: np.ndarray, cells: tuple[int, int], floor: float, shift: tuple[float, float] = (0, 0)
) -> np.ndarray:
    """`edge_votes` pooled into cells, relative to the edges nearby: (12, rows, columns).

    `floor` times the image's mean edge strength joins the divisor, so that flat areas stay quiet.
    `shift` moves the cells down and to the right, in pixels.
    """
    down, across = map(_pooling, votes.shape[1:], cells, shift)
    pooled = down @ votes @ across.T
    strength = pooled.sum(0)
    return np.sqrt(pooled / (blur(strength, 1) + floor * strength.mean() + 1e-12))


def mirrored_histograms(histograms: np.ndarray) -> np.ndarray:
    """The `edge_histograms` (..., 12, rows, columns) of the mirror image."""
    return histograms[..., _MIRRORED_WAYS, :, ::-1]


@functools.cache
def _pooling(pixels: int, cells: int, shift: float) -> np.ndarray:
    """Gaussian weights (cells, pixels) that average a line of pixels into cells."""
    in_cells = (np.arange(pixels) + 0.5 - shift) * cells / pixels - 0.5
    weights = np.exp(-2 * (in_cells - np.arange(cells)[:, None]) ** 2) + 1e-9
    return (weights / weights.sum(1, keepdims=True)).astype(np.float32)


def unit_rows(images: np.ndarray) -> np.ndarray:
    """Each image as a row of length one; a black image stays zero."""
    rows = images.reshape(len(images), -1)
    return rows / np.maximum(np.sqrt(np.einsum("ij,ij->i", rows, rows)), 1e-30)[:, None]
