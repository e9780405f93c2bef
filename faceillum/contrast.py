"""Local contrast, which keeps a face's detail and drops most of its lighting (notebook 07)."""

import cv2
import numpy as np


def blur(image: np.ndarray, sigma: float) -> np.ndarray:
    """Gaussian blur; sigma is in pixels."""
    width = 2 * int(3 * sigma + 0.5) + 1
    return cv2.GaussianBlur(image, (width, width), sigma, borderType=cv2.BORDER_REFLECT)


def local_contrast(image: np.ndarray, sigma: float) -> np.ndarray:
    """Brunelli's Eqs. 13-14: C' = I / blurred I, and C = C' up to 1, then 2 - 1/C'. Flat areas give 1."""
    floor = 1e-4 * float(image.max()) + 1e-20
    ratio = (np.maximum(image, 0) + floor) / (np.maximum(blur(image, sigma), 0) + floor)
    return np.where(ratio <= 1, ratio, 2 - 1 / ratio)


def gradients(image: np.ndarray) -> np.ndarray:
    """Derivatives along columns and along rows, (2, H, W)."""
    return np.stack([cv2.Sobel(image, -1, dx, 1 - dx, scale=1 / 8, borderType=cv2.BORDER_REFLECT) for dx in (1, 0)])


def unit_rows(images: np.ndarray) -> np.ndarray:
    """Each image as a row of length one; a black image stays zero."""
    rows = images.reshape(len(images), -1)
    return rows / np.maximum(np.sqrt(np.einsum("ij,ij->i", rows, rows)), 1e-30)[:, None]
