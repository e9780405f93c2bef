"""Checks on the images and labels that users pass in."""

from collections.abc import Iterable

import cv2
import numpy as np
from numpy.typing import ArrayLike


def as_photo(image: ArrayLike) -> np.ndarray:
    """One checked photograph, (H, W) or (H, W, 3), as uint8, uint16 or float32. Large ones are not copied."""
    values = np.asarray(image)
    if values.dtype.kind not in "buif":
        raise ValueError("expected an array of pixels; read files with read_image()")
    if values.ndim == 3 and values.shape[2] <= 4:
        values = values[..., :3] if values.shape[2] >= 3 else values[..., 0]
    elif values.ndim != 2:
        raise ValueError(f"expected one image, (H, W) or (H, W, 3), not shape {values.shape}")
    if not values.size:
        raise ValueError("the image has no pixels")
    if values.dtype in (np.uint8, np.uint16):
        return values
    if values.dtype.kind in "ui":  # wide integers do not state their range
        return (
            values / next(2**bits - 1 for bits in (8, 16, 32, 64) if int(values.max()) < 2**bits)
        ).astype("f")
    if not np.isfinite(values).all():
        raise ValueError("the image holds NaN or infinite values")
    return values.astype(np.float32, copy=False)


def to_float(image: ArrayLike) -> np.ndarray:
    values = as_photo(image)
    return (
        values
        if values.dtype == np.float32
        else np.divide(values, np.iinfo(values.dtype).max, dtype=np.float32)
    )


def to_gray(image: ArrayLike) -> np.ndarray:
    values = as_photo(image)
    if values.ndim == 2:
        return to_float(values)
    gray = cv2.cvtColor(values.astype(np.float32, copy=False), cv2.COLOR_RGB2GRAY)
    if values.dtype != np.float32:
        gray /= np.iinfo(values.dtype).max
        np.minimum(gray, 1, out=gray)
    return gray


def require_light(image: np.ndarray, name: str = "the image") -> np.ndarray:
    if image.max() <= 0:
        raise ValueError(f"{name} is all black")
    return image


def as_list(images: Iterable[ArrayLike]) -> list[np.ndarray]:
    """Checked grey images, none all black, of any sizes."""
    if isinstance(images, np.ndarray) and (
        images.ndim == 2 or images.ndim == 3 and images.shape[2] <= 4
    ):
        raise ValueError(
            f"expected a stack (N, H, W), not shape {images.shape}; put a single image in a list"
        )
    grays = [require_light(to_gray(image), f"image {index}") for index, image in enumerate(images)]
    if not grays:
        raise ValueError("there are no images")
    return grays


def as_stack(images: Iterable[ArrayLike]) -> np.ndarray:
    """Checked grey images of one size, (N, H, W)."""
    grays = as_list(images)
    if len(sizes := {gray.shape for gray in grays}) > 1:
        raise ValueError(f"the images differ in size: {sorted(sizes)}")
    return np.stack(grays)


def as_people(people: ArrayLike, count: int) -> np.ndarray:
    labels = np.asarray(people)
    if labels.shape != (count,):
        raise ValueError(f"{count} images need {count} people's labels, not shape {labels.shape}")
    return labels
