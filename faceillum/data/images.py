"""Reading photographs: upright, at the file's own depth, with every failure naming the file."""

import contextlib
import functools
import io
import warnings
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Any

import cv2
import numpy as np
from PIL import Image, ImageCms

from ..core.arrays import samples, to_float, to_gray, white_level

MAX_PIXELS = 250_000_000
_ORIENTATION = 0x0112
_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
EXR_START, RADIANCE_START = b"v/1\x01", b"#?"
_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB = 0, 1, 2  # TIFF's photometric interpretations
_RAW = (32803, 34892)  # and those of a sensor's own values

Source = str | Path | IO[bytes]


@dataclass(eq=False)
class ImageFile:
    """A decoded file, with all that a faithful copy of it needs."""

    name: str
    content: bytes
    format: str  # as Pillow names it
    pixels: np.ndarray  # (H, W) or (H, W, 3), in the file's own type and range
    alpha: np.ndarray | None = None
    mode: str = ""  # Pillow's, where Pillow decoded it
    frames: int = 1
    info: dict[Any, Any] = field(default_factory=dict)


@functools.cache
def _prepare_pillow() -> None:
    import pillow_heif

    pillow_heif.register_heif_opener()
    warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.")  # flawed metadata
    if Image.MAX_IMAGE_PIXELS:  # Pillow's own limit is below a 200-megapixel phone's
        Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)


class _Refusal(Exception):
    """Why a sound file is not read, to follow its name."""


@contextlib.contextmanager
def failures_named(name: str) -> Iterator[None]:
    """Decoders raise every kind of exception. Turn each into a ValueError that names the file."""
    try:
        yield
    except (FileNotFoundError, MemoryError):
        raise
    except _Refusal as reason:
        raise ValueError(f"{name} {reason}") from None
    except (Image.DecompressionBombError, Image.DecompressionBombWarning):
        raise ValueError(f"{name} is over the limit of {MAX_PIXELS // 10**6} megapixels") from None
    except Image.UnidentifiedImageError:
        raise ValueError(f"{name} is empty, damaged or not an image") from None
    except Exception as error:
        raise ValueError(f"{name} is truncated or unreadable: {error}") from None


def check_size(width: int, height: int) -> None:
    if int(width) * int(height) > MAX_PIXELS:
        raise Image.DecompressionBombError


def open_image(source: Source) -> ImageFile:
    """Decode a file by its content. Of several frames or pages, the first is taken."""
    _prepare_pillow()
    with contextlib.ExitStack() as stack:
        path = Path(source).expanduser() if isinstance(source, str | Path) else None
        name = path.name if path else Path(str(getattr(source, "name", "the image"))).name
        with failures_named(name):
            if path and path.exists() and not path.is_file():
                raise _Refusal("is not a file")
            stream: Any = stack.enter_context(path.open("rb")) if path else source
            file = _decode(stream if stream.seekable() else io.BytesIO(stream.read()), name)
    try:
        return replace(file, pixels=samples(file.pixels))
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None


def _decode(stream: IO[bytes], name: str) -> ImageFile:
    stream.seek(0)
    start = stream.read(4)
    if start.startswith((EXR_START, RADIANCE_START)):
        raise _Refusal("is an HDR or EXR file, which is read only as a light probe")
    is_tiff = start in _TIFF_STARTS
    if not is_tiff:  # refuse a video or a huge image by its header, before reading it whole
        check_size(*Image.open(stream).size)
    stream.seek(0)
    return (_decode_tiff if is_tiff else _decode_common)(stream.read(), name)


def _decode_common(content: bytes, name: str, page: int | None = None) -> ImageFile:
    image: Any = Image.open(io.BytesIO(content))
    frames = _count_frames(image)
    if page is not None:
        image.seek(page)
    values = _deep_values(image, content)
    if values is None:
        values = _pillow_values(image)
    values = _upright(values, image.getexif().get(_ORIENTATION))
    return ImageFile(name, content, image.format, *_split(values), image.mode, frames, image.info)


def _count_frames(image: Any) -> int:
    if image.format == "MPO":  # a phone's previews, depth and gain maps are not frames
        kinds = [entry["Attribute"]["MPType"] for entry in image.mpinfo[0xB002]]
        return 1 + sum(kind.startswith("Multi-Frame") for kind in kinds[1:])
    return getattr(image, "n_frames", 1)


def _pillow_values(image: Image.Image) -> np.ndarray:
    if image.mode.startswith(("I", "F")):
        return np.asarray(image, np.uint16 if image.mode == "I" and image.format == "PPM" else None)
    if image.mode == "CMYK" and (profile := image.info.get("icc_profile")):
        screen = ImageCms.createProfile("sRGB")
        shown = ImageCms.profileToProfile(image, io.BytesIO(profile), screen, outputMode="RGB")
        return np.asarray(shown)
    mode = "L" if image.mode in ("1", "L", "LA") else "RGB"
    mode += "A" if image.has_transparency_data else ""
    return np.asarray(image if image.mode == mode else image.convert(mode))


def _deep_values(image: Any, content: bytes) -> np.ndarray | None:
    """The uint16 values of a file that Pillow would cut to 8 bits."""
    if image.format == "PNG" and ";16" in image.tile[0].args:
        import imagecodecs

        return imagecodecs.png_decode(content)
    if image.format == "HEIF" and image.info["bit_depth"] > 8:
        import pillow_heif

        return np.array(pillow_heif.open_heif(io.BytesIO(content), convert_hdr_to_8bit=False))
    if image.format == "PPM" and image.mode == "RGB" and image.tile[0].codec_name != "raw":
        white = image.tile[0].args[-1]
        if white > 255:
            values = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
            return np.rint(values[..., ::-1] * (65535 / white)).astype(np.uint16)
    return None


def _decode_tiff(content: bytes, name: str) -> ImageFile:
    import tifffile

    with tifffile.TiffFile(io.BytesIO(content)) as tiff:
        every: list[Any] = list(tiff.pages)
        pages = [page for page in every if not page.is_reduced] or every
        nested = [*every, *(every[0].pages or ())]
        canon_raw = content[8:11] == b"CR\2"
        if canon_raw or tiff.is_dng or any(page.photometric in _RAW for page in nested):
            raise _Refusal("is a camera's raw file: develop it first, to a 16-bit TIFF or a JPEG")
        page = pages[0]
        check_size(page.imagewidth, page.imagelength)
        if page.bitspersample <= 8:
            return replace(_decode_common(content, name, page.index), frames=len(pages))
        if page.photometric not in (_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB):
            raise _Refusal("has over 8 bits and is neither grey nor RGB: save it as RGB")
        values = page.asarray()
        if page.axes == "SYX":
            values = np.moveaxis(values, 0, -1)
        if values.dtype == np.uint16 and page.bitspersample < 16:
            values = np.rint(values * (65535 / (2**page.bitspersample - 1))).astype(np.uint16)
        pixels, alpha = _split(_upright(values, page.tags.valueof(_ORIENTATION)))
        if page.photometric == _WHITE_IS_ZERO:
            pixels = (full_scale(pixels) - pixels).astype(pixels.dtype)
        info = {"icc_profile": page.iccprofile}
        if "XResolution" in page.tags and page.resolutionunit != tifffile.RESUNIT.NONE:
            info["dpi"] = page.get_resolution(tifffile.RESUNIT.INCH)
        return ImageFile(name, content, "TIFF", pixels, alpha, frames=len(pages), info=info)


def full_scale(pixels: np.ndarray) -> float:
    """The value of white among a file's pixels."""
    stated = pixels.dtype in (np.uint8, np.uint16)
    return np.iinfo(pixels.dtype).max if stated else white_level(pixels)


def _upright(values: np.ndarray, orientation: object) -> np.ndarray:
    """Undo an EXIF orientation."""
    if orientation in (5, 6, 7, 8):
        values = values.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        values = values[:, ::-1]
    if orientation in (3, 4, 7, 8):
        values = values[::-1]
    return np.ascontiguousarray(values)


def _split(values: np.ndarray) -> tuple[np.ndarray, np.ndarray | None]:
    """The grey or colour channels, and alpha."""
    if values.ndim == 2 or values.shape[2] not in (2, 4):
        return values, None
    return np.ascontiguousarray(values[..., :-1]), values[..., -1]


def _as_float(pixels: np.ndarray, color: bool, white: float | None = None) -> np.ndarray:
    if not color:
        return to_gray(pixels, white)
    return to_float(pixels if pixels.ndim == 3 else np.dstack([pixels] * 3), white)


def read_image(path: Source, color: bool = False) -> np.ndarray:
    """An upright float32 photograph in 0..1: (H, W), or (H, W, 3) with `color`."""
    return _as_float(open_image(path).pixels, color)


def read_images(paths: Iterable[Source], color: bool = False) -> list[np.ndarray]:
    """Photographs on one scale, even if their files hold floats and state no range."""
    images = [open_image(path).pixels for path in paths]
    white = white_level(*images)
    return [_as_float(pixels, color, white) for pixels in images]
