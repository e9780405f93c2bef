"""Checks on the images and labels that users pass in."""

import math
from collections.abc import Iterable
from typing import Any

import cv2
import numpy as np
from numpy.typing import ArrayLike

# Floats up to here are 0..1 with highlights above white. Larger ones are levels, such as 0..255.
_BRIGHTEST_HIGHLIGHT = 16
# Noise dips a little below zero. An image is signed if its lowest value is beyond this share of
# its highest, or its negative values add up to this share of its positive ones.
_SIGNED = 0.5
_UNSEEN = 0.1  # of the most opaque pixel's alpha: anything fainter is transparent
_NOT_LIGHT = ("P", "PA", "RGBX", "CMYK", "YCbCr", "LAB", "HSV")  # Pillow's modes


def split_alpha(image: Any) -> tuple[np.ndarray, np.ndarray | None]:
    """One image's stored values, (H, W) or (H, W, 3), and its alpha (H, W) if it has any."""
    mode = getattr(image, "mode", None)
    if mode in _NOT_LIGHT or mode in ("L", "RGB") and image.has_transparency_data:
        image = image.convert("RGBA" if image.has_transparency_data else "RGB")
    values = np.asarray(image)
    if values.dtype.kind not in "buif":
        raise ValueError("expected an array of pixels; read files with read_image()")
    if values.ndim == 2:
        return values, None
    if values.ndim != 3 or not 1 <= values.shape[2] <= 4:
        raise ValueError(f"expected one image, (H, W) or (H, W, 3), not shape {values.shape}")
    colours = values[..., :3] if values.shape[2] >= 3 else values[..., 0]
    return colours, values[..., -1] if values.shape[2] in (2, 4) else None


def transparent(alpha: np.ndarray) -> np.ndarray:
    """The mask of the pixels that an alpha channel, of any type, hides."""
    return alpha <= _UNSEEN * alpha.max(initial=0)


def visible(colours: np.ndarray, alpha: np.ndarray | None) -> np.ndarray:
    """What is transparent is not picture, whatever is stored under it: it becomes black."""
    if alpha is None or not (hidden := transparent(alpha)).any():
        return colours
    if hidden.all():
        raise ValueError("the image is wholly transparent: remove its alpha if that means nothing")
    shown = colours.copy()
    shown[hidden] = 0
    return shown


def samples(image: Any) -> np.ndarray:
    """One image's visible, finite values, (H, W) or (H, W, 3), in their own type and range."""
    values = visible(*split_alpha(image))
    if not values.size:
        raise ValueError("the image has no pixels")
    values = values.astype(values.dtype.newbyteorder("="), copy=False)
    return values if values.dtype.kind in "bu" else _without_negatives(values)


def _without_negatives(values: np.ndarray) -> np.ndarray:
    lowest, highest = float(values.min()), float(values.max())
    if not (math.isfinite(lowest) and math.isfinite(highest)):
        raise ValueError("the image holds NaN or infinite values")
    if lowest >= 0:
        return values
    positive = np.maximum(values, 0)
    below_zero = (positive - values).sum(dtype=float)
    if -lowest > _SIGNED * highest or below_zero > _SIGNED * positive.sum(dtype=float):
        raise ValueError(
            f"the image's values run from {lowest:.3g} to {highest:.3g}, and light is never "
            "negative: undo any z-scoring or scaling to -1..1, so that black is 0"
        )
    return positive


def _states_its_range(values: np.ndarray) -> bool:
    return values.dtype in (np.uint8, np.uint16)


def white_level(*images: np.ndarray) -> float:
    """The value of white in floats and wide integers: one for all, to keep their ratios."""
    unstated = [image for image in images if not _states_its_range(image)]
    highest = max((float(image.max()) for image in unstated), default=0)
    if highest <= _BRIGHTEST_HIGHLIGHT and all(image.dtype.kind in "fb" for image in unstated):
        return 1
    if highest < 2**16:
        return 255 if highest < 256 else 65535
    return 2.0 ** int(highest).bit_length() - 1


def full_scale(values: np.ndarray) -> float:
    """The value of white in one image, of any type."""
    return np.iinfo(values.dtype).max if _states_its_range(values) else white_level(values)


def as_photo(image: ArrayLike, white: float | None = None) -> np.ndarray:
    """One checked photograph, (H, W) or (H, W, 3): uint8, uint16, or float32 with white at 1.

    Large ones are not copied.
    """
    values = samples(image)
    if _states_its_range(values):
        return values
    white = white or white_level(values)
    if white == 1:
        return values.astype(np.float32, copy=False)
    return (values / white).astype(np.float32, copy=False)


def to_float(image: ArrayLike, white: float | None = None) -> np.ndarray:
    values = as_photo(image, white)
    if values.dtype == np.float32:
        return values
    return np.divide(values, np.iinfo(values.dtype).max, dtype=np.float32)


def to_gray(image: ArrayLike, white: float | None = None) -> np.ndarray:
    values = as_photo(image, white)
    if values.ndim == 2:
        return values if values.dtype == np.float32 else to_float(values)
    gray = cv2.cvtColor(values.astype(np.float32, copy=False), cv2.COLOR_RGB2GRAY)
    if values.dtype != np.float32:
        gray /= np.iinfo(values.dtype).max
        np.minimum(gray, 1, out=gray)
    return gray


def require_light(image: np.ndarray, name: str = "the image") -> np.ndarray:
    if image.max() <= 0:
        raise ValueError(f"{name} is all black")
    return image


def require_within(name: str, value: float, low: float, high: float) -> float:
    if not isinstance(value, int | float | np.number) or not low <= value <= high:
        raise ValueError(f"{name} must be a number from {low} to {high}, not {value!r}")
    return float(value)


def as_list(images: Iterable[ArrayLike]) -> list[np.ndarray]:
    """Checked grey images on one scale, none all black, of any sizes."""
    shape: tuple[int, ...] = getattr(images, "shape", ())
    if len(shape) == 2 or len(shape) == 3 and shape[2] <= 4:
        raise ValueError(
            f"expected a stack (N, H, W), not shape {shape}; put a single image in a list"
        )
    checked = [samples(image) for image in images]
    if not checked:
        raise ValueError("there are no images")
    white = white_level(*checked)
    grays = (to_gray(image, white) for image in checked)
    return [require_light(gray, f"image {index}") for index, gray in enumerate(grays)]


def as_stack(images: Iterable[ArrayLike]) -> np.ndarray:
    """Checked grey images of one size, (N, H, W)."""
    grays = as_list(images)
    if len(sizes := {gray.shape for gray in grays}) > 1:
        raise ValueError(f"the images differ in size: {sorted(sizes)}")
    return np.stack(grays)


def as_people(people: ArrayLike, count: int) -> np.ndarray:
    """One label an image, none of them missing."""
    labels = np.asarray(people)
    if labels.shape != (count,):
        raise ValueError(f"{count} images need {count} people's labels, not shape {labels.shape}")
    for index, label in enumerate(np.asarray(people, object)):
        if label is None or not isinstance(label, str) and str(label) in ("nan", "<NA>"):
            raise ValueError(f"image {index} has no person: its label is NaN or None")
    return labels
