"""Reading photographs: upright, at the file's own depth, with every failure naming the file."""

import contextlib
import io
import math
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import IO, Any

import cv2
import numpy as np
from PIL import Image, ImageCms

from ..core.arrays import (
    full_scale,
    samples,
    split_alpha,
    to_float,
    to_gray,
    transparent,
    visible,
    white_level,
)

MAX_PIXELS = 250_000_000
_TOO_LARGE = f"is over the limit of {MAX_PIXELS // 10**6} megapixels"
_ORIENTATION = 0x0112
_TIFF_STARTS = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
EXR_START, RADIANCE_START = b"v/1\x01", b"#?"
_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB = 0, 1, 2  # TIFF's photometric interpretations
_RAW = (32803, 34892)  # and those of a sensor's own values
_NOT_PICTURES = ("MPEG", "HDF5", "EPS")  # which Pillow recognises too
_HDR_CURVES = (16, 18)  # PQ and HLG, as ITU-T H.273 numbers transfer curves
_CURVE_IN_PROFILE = re.compile(rb"cicp\0{4}.(.)", re.DOTALL)
_CURVE_IN_HEADER = re.compile(rb"(?:colrnclx\0.\0|\0\0\0\x04cICP.)(.)", re.DOTALL)  # AVIF, PNG

Source = str | Path | IO[bytes]


@dataclass(eq=False)
class ImageFile:
    """A decoded file, with all that a faithful copy of it needs."""

    name: str
    content: bytes
    format: str  # as Pillow names it
    pixels: np.ndarray  # (H, W) or (H, W, 3), in the file's type and range; black if transparent
    alpha: np.ndarray | None = None
    mode: str = ""  # Pillow's, where Pillow decoded it
    frames: int = 1
    info: dict[Any, Any] = field(default_factory=dict)
    orientation: object = None  # the EXIF tag that was applied
    unseen: np.ndarray | None = None  # the values stored under the transparent pixels, in order

    def with_alpha(self, edited: np.ndarray) -> np.ndarray:
        """Values like `pixels`, with the file's alpha and all that it hides put back."""
        if self.alpha is None:
            return edited
        values = np.dstack([edited, self.alpha])
        if self.unseen is not None:
            values[transparent(self.alpha), :-1] = self.unseen.reshape(len(self.unseen), -1)
        return values

    def unturned(self) -> np.ndarray:
        """The pixels as the camera's sensor saw them, whatever their orientation tag."""
        inverse = 8 if self.orientation == 6 else 6 if self.orientation == 8 else self.orientation
        return _upright(self.pixels, inverse)


class Refusal(Exception):
    """Why a sound file is not read, to follow its name."""


@contextlib.contextmanager
def failures_named(name: str) -> Iterator[None]:
    """Decoders raise every kind of exception. Turn each into a ValueError that names the file."""
    try:
        yield
    except (FileNotFoundError, MemoryError):
        raise
    except Refusal as reason:
        raise ValueError(f"{name} {reason}") from None
    except (Image.DecompressionBombError, Image.DecompressionBombWarning) as error:
        raise ValueError(f"{name} {_over_pillows_limit(error)}") from None
    except Exception as error:
        raise ValueError(f"{name} is truncated or unreadable: {error}") from None


def check_size(width: int, height: int) -> None:
    if int(width) * int(height) > MAX_PIXELS:
        raise Refusal(_TOO_LARGE)


def raise_pillows_limit() -> None:
    """Pillow's limit is below a 200-megapixel phone's. It is the whole process's, so only a
    notebook or the command may raise it to ours."""
    if Image.MAX_IMAGE_PIXELS is not None:
        Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, MAX_PIXELS)


def _over_pillows_limit(error: Exception) -> str:
    if (size := re.search(r"(\d+) pixels", str(error))) and int(size[1]) > MAX_PIXELS:
        return _TOO_LARGE
    return (
        "is over Pillow's limit on pixels. If you trust the file, set "
        f"PIL.Image.MAX_IMAGE_PIXELS = {MAX_PIXELS:_}, which is our own limit"
    )


def pillow_image(stream: IO[bytes]) -> Any:
    """`Image.open`, of HEIF too, under our limit of size. Nothing is decoded yet."""
    import pillow_heif

    try:
        image = Image.open(stream)
    except Image.UnidentifiedImageError:
        stream.seek(0)
        if not pillow_heif.is_supported(stream):
            raise Refusal("is empty, damaged or not an image") from None
        image = pillow_heif.HeifImageFile(stream)  # registering it would change the user's Pillow
    check_size(*image.size)
    return image


def starts_as_image(stream: IO[bytes]) -> bool:
    """Whether a file of any name is a still picture, by its header."""
    if stream.read(4) in _TIFF_STARTS:
        return True
    try:
        return pillow_image(stream).format not in _NOT_PICTURES
    except Image.DecompressionBombError:
        return True
    except Exception:  # text can begin as an image does, and then fail in any way
        return False


def open_image(source: Source) -> ImageFile:
    """Decode a file by its content. Of several frames or pages, the first is taken."""
    with contextlib.ExitStack() as stack:
        path = Path(source).expanduser() if isinstance(source, str | Path) else None
        name = path.name if path else Path(str(getattr(source, "name", "the image"))).name
        with failures_named(name):
            if path and path.exists() and not path.is_file():
                raise Refusal("is not a file")
            stream: Any = stack.enter_context(path.open("rb")) if path else source
            file = _decode(stream if stream.seekable() else io.BytesIO(stream.read()), name)
    try:
        return replace(file, pixels=np.ascontiguousarray(samples(file.pixels)))
    except ValueError as error:
        raise ValueError(f"{name}: {error}") from None


def pixel_count(path: str | Path) -> int:
    """Width times height, from the header alone. It fails as `open_image` would."""
    import tifffile

    with failures_named(Path(path).name):
        if Path(path).exists() and not Path(path).is_file():
            raise Refusal("is not a file")
        with open(path, "rb") as stream:
            if stream.read(4) not in _TIFF_STARTS:
                return math.prod(pillow_image(stream).size)
        with tifffile.TiffFile(path) as tiff:
            pages: list[Any] = list(tiff.pages)
            return max(page.imagewidth * page.imagelength for page in pages)


def _decode(stream: IO[bytes], name: str) -> ImageFile:
    stream.seek(0)
    start = stream.read(4)
    if start.startswith((EXR_START, RADIANCE_START)):
        raise Refusal("is an HDR or EXR file, which is read only as a light probe")
    is_tiff = start in _TIFF_STARTS
    if not is_tiff:  # refuse a video or a huge image by its header, before reading it whole
        pillow_image(stream)
    stream.seek(0)
    return (_decode_tiff if is_tiff else _decode_common)(stream.read(), name)


def _decode_common(content: bytes, name: str, page: int | None = None) -> ImageFile:
    image = pillow_image(io.BytesIO(content))
    if _transfer_curve(image, content) in _HDR_CURVES:
        raise Refusal("holds HDR tones (PQ or HLG): export it as an ordinary sRGB photograph")
    frames = _count_frames(image)
    if page is not None:
        image.seek(page)
    values = (
        _jpeg_values(image, content) if image.format == "JPEG" else _deep_values(image, content)
    )
    if values is None:
        values = _pillow_values(image)
    orientation = image.getexif().get(_ORIENTATION)
    pixels, alpha = split_alpha(_upright(values, orientation))
    orientation = image.info.get("original_orientation") or orientation  # HEIF's reader applies it
    file = ImageFile(name, content, image.format, pixels, alpha, image.mode, frames, image.info)
    return _shown(replace(file, orientation=orientation))


def _shown(file: ImageFile) -> ImageFile:
    """The file with its transparent pixels set aside."""
    if file.alpha is None or not (hidden := transparent(file.alpha)).any():
        return file
    if hidden.all():
        raise Refusal("is wholly transparent: remove its alpha if that means nothing")
    return replace(file, pixels=visible(file.pixels, file.alpha), unseen=file.pixels[hidden])


def _transfer_curve(image: Any, content: bytes) -> int | None:
    """The number that a file gives its tone curve, if any. Pillow passes on only HEIF's."""
    if stated := image.info.get("nclx_profile"):
        return stated["transfer_characteristics"]
    found = _CURVE_IN_PROFILE.search(image.info.get("icc_profile") or b"")
    if image.format in ("AVIF", "PNG"):
        found = _CURVE_IN_HEADER.search(content[:4096]) or found
    return found[1][0] if found else None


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


def _jpeg_values(image: Any, content: bytes) -> np.ndarray | None:
    """Pillow's very values in a third of its time, but with no word of a file that is cut short."""
    import imagecodecs

    is_whole = content.endswith(b"\xff\xd9")
    return imagecodecs.jpeg8_decode(content) if is_whole and image.mode == "RGB" else None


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
            raise Refusal("is a camera's raw file: develop it first, to a 16-bit TIFF or a JPEG")
        page = pages[0]
        check_size(page.imagewidth, page.imagelength)
        orientation = page.tags.valueof(_ORIENTATION)
        pillow_takes = page.imagewidth * page.imagelength <= (Image.MAX_IMAGE_PIXELS or MAX_PIXELS)
        if page.bitspersample <= 8 and pillow_takes:
            file = _decode_common(content, name, page.index)
            return replace(file, frames=len(pages), orientation=orientation)
        if page.photometric not in (_WHITE_IS_ZERO, _BLACK_IS_ZERO, _RGB):
            raise Refusal("is deep or very large, and neither grey nor RGB: save it as RGB")
        values = page.asarray()
        if page.axes == "SYX":
            values = np.moveaxis(values, 0, -1)
        if values.dtype == np.uint16 and page.bitspersample < 16:
            values = np.rint(values * (65535 / (2**page.bitspersample - 1))).astype(np.uint16)
        pixels, alpha = split_alpha(_upright(values, orientation))
        if page.photometric == _WHITE_IS_ZERO:
            pixels = (full_scale(pixels) - pixels).astype(pixels.dtype)
        info = {"icc_profile": page.iccprofile}
        if "XResolution" in page.tags and page.resolutionunit != tifffile.RESUNIT.NONE:
            info["dpi"] = page.get_resolution(tifffile.RESUNIT.INCH)
        file = ImageFile(name, content, "TIFF", pixels, alpha, "", len(pages), info, orientation)
        is_alpha = any(page.extrasamples)  # an editor's saved selection is a channel too
        return _shown(file) if is_alpha else file


def _upright(values: np.ndarray, orientation: object) -> np.ndarray:
    """Undo an EXIF orientation."""
    if orientation in (5, 6, 7, 8):
        values = values.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        values = values[:, ::-1]
    if orientation in (3, 4, 7, 8):
        values = values[::-1]
    return np.ascontiguousarray(values)


def _as_float(pixels: np.ndarray, color: bool, white: float | None = None) -> np.ndarray:
    if not color:
        return to_gray(pixels, white)
    return to_float(pixels if pixels.ndim == 3 else np.dstack([pixels] * 3), white)


def read_image(path: Source, color: bool = False) -> np.ndarray:
    """Read a photograph upright, at its file's own depth.

    Parameters
    ----------
    path : str, Path or binary file
        JPEG, PNG, TIFF, HEIC, AVIF, WebP or another of Pillow's formats, known by its content.
    color : bool
        Whether to return RGB, even of a grey file.

    Returns
    -------
    image : (H, W) or (H, W, 3) float32 array
        The file's own tones, with white at 1. What is transparent is black.

    Raises
    ------
    ValueError
        Naming the file, if it is damaged, raw, HDR, or over 250 megapixels. From 89
        megapixels Pillow warns, and from 179 it refuses, until its own limit is raised.

    Examples
    --------
    >>> import faceillum as fi
    >>> from matplotlib.cbook import get_sample_data
    >>> fi.read_image(get_sample_data("grace_hopper.jpg", asfileobj=False), color=True).shape
    (600, 512, 3)
    """
    return _as_float(open_image(path).pixels, color)


def read_images(paths: Iterable[Source], color: bool = False) -> list[np.ndarray]:
    """Photographs on one scale, even if their files hold floats and state no range."""
    images = [open_image(path).pixels for path in paths]
    white = white_level(*images)
    return [_as_float(pixels, color, white) for pixels in images]
