"""Local contrast, which keeps a face's detail and drops most of its lighting (notebook 07)."""

import functools

import cv2
import numpy as np

from .warps import resize

_WAYS = np.array(
    [(np.cos(turn), np.sin(turn)) for turn in np.radians(range(0, 360, 30))], np.float32
)


def blur(image: np.ndarray, sigma: float) -> np.ndarray:
    """Gaussian blur; sigma is in pixels. Wide blurs are computed on a smaller image."""
    if (step := int(sigma / 3)) > 1 and min(image.shape[:2]) >= 8 * step:
        small = resize(image, (len(image) // step, image.shape[1] // step))
        return resize(blur(small, sigma * len(small) / len(image)), image.shape)
    width = 2 * int(3 * sigma + 0.5) + 1
    return cv2.GaussianBlur(image, (width, width), sigma, borderType=cv2.BORDER_REFLECT)


def local_contrast(image: np.ndarray, sigma: float) -> np.ndarray:
    """Brunelli's Eqs. 13-14: C' = I / blurred I, and C = C' up to 1, then 2 - 1/C'. Flat areas give 1."""
    floor = 1e-4 * float(image.max()) + 1e-20
    ratio = (np.maximum(image, 0) + floor) / (np.maximum(blur(image, sigma), 0) + floor)
    return np.where(ratio <= 1, ratio, 2 - 1 / ratio)


def gradients(image: np.ndarray) -> np.ndarray:
    """Derivatives along columns and along rows, (2, H, W)."""
    return np.stack(
        [
            cv2.Sobel(image, -1, dx, 1 - dx, scale=1 / 8, borderType=cv2.BORDER_REFLECT)
            for dx in (1, 0)
        ]
    )


def as_bytes(image: np.ndarray) -> np.ndarray:
    """8 bits with the brightest pixel at 255, whatever the exposure."""
    return cv2.convertScaleAbs(image, alpha=255 / max(float(image.max()), 1e-30))


def edge_histograms(image: np.ndarray, cells: tuple[int, int], floor: float = 1.0) -> np.ndarray:
    """How much edge faces each of twelve ways in each cell, relative to the edges nearby, as one vector.

    `floor` times the image's mean edge strength joins the divisor, so that flat areas stay quiet.
    """
    slopes = gradients(np.sqrt(np.maximum(image, 0) / max(float(image.mean()), 1e-30))).reshape(
        2, -1
    )
    votes = _WAYS @ slopes
    votes -= 0.85 * np.sqrt(
        slopes[0] ** 2 + slopes[1] ** 2
    )  # an edge votes within 32 degrees of its own way
    votes = np.maximum(votes, 0, out=votes).reshape(-1, *image.shape)
    pooled = _pooling(len(image), cells[0]) @ votes @ _pooling(image.shape[1], cells[1]).T
    strength = pooled.sum(0)
    return np.sqrt(pooled / (blur(strength, 1) + floor * strength.mean() + 1e-12)).ravel()


@functools.cache
def _pooling(pixels: int, cells: int) -> np.ndarray:
    """Gaussian weights (cells, pixels) that average a line of pixels into cells."""
    offsets = (np.arange(pixels) + 0.5) * cells / pixels - 0.5 - np.arange(cells)[:, None]
    weights = np.exp(-2 * offsets**2) + 1e-9
    return (weights / weights.sum(1, keepdims=True)).astype(np.float32)


def unit_rows(images: np.ndarray) -> np.ndarray:
    """Each image as a row of length one; a black image stays zero."""
    rows = images.reshape(len(images), -1)
    return rows / np.maximum(np.sqrt(np.einsum("ij,ij->i", rows, rows)), 1e-30)[:, None]
