"""Photographs in and out, and the checks that every method applies to them."""

import functools
from collections.abc import Iterable
from pathlib import Path
from typing import IO

import numpy as np
from PIL import Image, ImageOps

from ..core.arrays import to_float, to_gray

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
    picture.save(
        path,
        "JPEG" if original.format == "MPO" else original.format,
        icc_profile=profile,
        **quality,
    )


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
