"""A capture's image files: their pixels, as the sensor lay if need be, and what they state."""

import io
from dataclasses import replace
from pathlib import Path

import numpy as np
from PIL import Image, ImageCms

from ..core.crop import FACE_SHAPE
from ..data.images import ImageFile, failures_named, open_image
from ..stereo.masks import as_mask
from ..stereo.photographs import on_one_scale

MAX_CAPTURE_BYTES = 2**34  # of all the photographs, at 16 bits
_FOR_DISPLAY = ("MPO", "HEIF", "AVIF", "WEBP")
_CAMERA_MAKE = 0x010F  # EXIF's tag


def read_files(paths: list[Path]) -> list[ImageFile]:
    """The files without their bytes, which would double the memory."""
    files = []
    for path in paths:
        files.append(replace(open_image(path), content=b"", alpha=None, unseen=None))
        if 2 * files[-1].pixels.size * len(paths) > MAX_CAPTURE_BYTES:
            raise ValueError(f"{path.parent} has over {MAX_CAPTURE_BYTES >> 30} GB of pixels")
    return files


def turn_back(files: list[ImageFile]) -> bool:
    """Undo orientation tags that disagree: a camera that points down sets them at random.

    Where an editor has turned some files' pixels themselves, the tags are right, and stay.
    """
    tags = {file.orientation or 1 for file in files}
    sizes = {file.unturned().shape[:2] for file in files} if len(tags) > 1 else set()
    if not sizes or any(size[::-1] in sizes - {size} for size in sizes):
        return False
    for file in files:
        file.pixels = file.unturned()
    return True


def pixels_of(files: list[ImageFile]) -> list[np.ndarray]:
    """The files' pixels, on one scale. The list is emptied, so that they are held only once."""
    examples = {file.pixels.shape[:2]: file.name for file in files}
    if len(examples) > 1:
        sizes = " and ".join(f"{name} has the size {size}" for size, name in examples.items())
        raise ValueError(f"{sizes}: a capture's photographs are all of one size")
    return on_one_scale([files.pop(0).pixels for _ in range(len(files))])


def encoding_of(file: ImageFile) -> tuple[str, bool]:
    """A file's encoding, and whether the file states it. If not, it is the usual one."""
    with failures_named(file.name):
        if profile := file.info.get("icc_profile"):
            title = ImageCms.getProfileDescription(io.BytesIO(profile)).lower()
            linear = any(word in title for word in ("linear", "g10", "gamma 1.0"))
            return "linear" if linear else "srgb", True
        exif = Image.Exif()
        exif.load(file.info.get("exif", b"") if file.format == "JPEG" else b"")
        if file.format in _FOR_DISPLAY or "srgb" in file.info or _CAMERA_MAKE in exif:
            return "srgb", True
    aligned_face = file.pixels.shape == FACE_SHAPE
    return "srgb" if file.pixels.dtype == np.uint8 and not aligned_face else "linear", False


def read_mask(path: Path, shape: tuple[int, ...]) -> np.ndarray:
    """A mask that is white, or else opaque, on the object."""
    file = open_image(path)
    cut_out = file.alpha is not None and file.alpha.min() < file.alpha.max()
    return as_mask(np.asarray(file.alpha if cut_out else file.pixels), shape, path.name)
