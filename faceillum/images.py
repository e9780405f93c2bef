"""Photographs in and out, and the checks that every method applies to them."""

import functools
from collections.abc import Iterable
from pathlib import Path
from typing import IO

import cv2
import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageOps

FACE_SHAPE = (192, 168)
MAX_PIXELS = 250_000_000
_LOSSY = {"JPEG", "MPO", "WEBP", "HEIF", "AVIF"}
_CLUTTER = {"__macosx", "thumbs.db", "desktop.ini"}

Source = str | Path | IO[bytes]


@functools.cache
def _prepare_pillow() -> None:
    import pillow_heif

    pillow_heif.register_heif_opener()
    if Image.MAX_IMAGE_PIXELS:  # Pillow's own limit is below a 200-megapixel phone's
        Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)


def open_image(source: Source) -> Image.Image:
    """Decode a photograph, upright. Every failure names the file."""
    _prepare_pillow()
    if isinstance(source, str | Path):
        source = Path(source).expanduser()
    name = Path(getattr(source, "name", "the upload")).name
    try:
        with Image.open(source) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            image.load()
            ImageOps.exif_transpose(image, in_place=True)
            return image
    except FileNotFoundError:
        raise
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise ValueError(f"{name} is over the limit of {MAX_PIXELS // 10**6} megapixels") from None
    except Image.UnidentifiedImageError:
        raise ValueError(f"{name} is empty, damaged or not an image") from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        raise ValueError(f"{name} is truncated or unreadable: {error}") from None


def pixels_of(image: Image.Image) -> np.ndarray:
    """Grey (H, W) or RGB (H, W, 3) values at the file's own bit depth. Alpha is ignored."""
    if image.mode == "F":
        return np.asarray(image)
    if image.mode.startswith("I"):
        values = np.asarray(image)
        return values.astype(np.uint16) if 0 <= values.min() <= values.max() < 2**16 else values
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    return np.asarray(image if image.mode == mode else image.convert(mode))


def read_image(path: Source, color: bool = False) -> np.ndarray:
    """An upright float32 photograph in 0..1: (H, W), or (H, W, 3) with `color`."""
    values = pixels_of(open_image(path))
    if not color:
        return to_gray(values)
    return to_float(values if values.ndim == 3 else np.dstack([values] * 3))


def write_copy(path: Path, image: np.ndarray, original: Image.Image) -> None:
    """Save an edited photograph in the original's format, grey depth and colour profile."""
    top = 65535 if original.mode.startswith(("I", "F")) else 255
    picture = Image.fromarray(np.rint(np.clip(image, 0, 1) * top).astype(np.min_scalar_type(top)))
    if "A" in original.getbands():
        picture.putalpha(original.getchannel("A"))
    profile = None if original.mode == "CMYK" else original.info.get("icc_profile")
    path.parent.mkdir(parents=True, exist_ok=True)
    quality = {"quality": 95} if original.format in _LOSSY else {}
    picture.save(path, "JPEG" if original.format == "MPO" else original.format, icc_profile=profile, **quality)


def list_files(path: str | Path) -> dict[str, Path]:
    """A file, or every visible file under a folder, keyed by its relative name."""
    root = Path(path).expanduser()
    if not root.exists():
        raise FileNotFoundError(f"no such file or folder: {root}")
    if root.is_file():
        return {root.name: root}
    return dict(sorted((file.relative_to(root).as_posix(), file) for file in _visible(root, set())))


def _visible(folder: Path, parents: set[Path]) -> Iterable[Path]:
    parents = parents | {folder.resolve()}
    for entry in folder.iterdir():
        if entry.name.startswith(".") or entry.name.lower() in _CLUTTER:
            continue
        if not entry.is_dir():
            yield entry
        elif entry.resolve() not in parents:  # links are followed, loops are not
            yield from _visible(entry, parents)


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
        return (values / next(2**bits - 1 for bits in (8, 16, 32, 64) if int(values.max()) < 2**bits)).astype("f")
    if not np.isfinite(values).all():
        raise ValueError("the image holds NaN or infinite values")
    return values.astype(np.float32, copy=False)


def to_float(image: ArrayLike) -> np.ndarray:
    values = as_photo(image)
    return values if values.dtype == np.float32 else np.divide(values, np.iinfo(values.dtype).max, dtype=np.float32)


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
    if isinstance(images, np.ndarray) and (images.ndim == 2 or images.ndim == 3 and images.shape[2] <= 4):
        raise ValueError(f"expected a stack (N, H, W), not shape {images.shape}; put a single image in a list")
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


def resize(image: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Resample to (rows, columns), averaging when it shrinks."""
    if image.shape[:2] == shape[:2]:
        return image
    method = cv2.INTER_AREA if shape[0] <= image.shape[0] else cv2.INTER_LINEAR
    return cv2.resize(image, (shape[1], shape[0]), interpolation=method)
