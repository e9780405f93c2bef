"""Edited copies of image files, which keep what the original had or are refused by name."""

import io
import re
import struct
from collections.abc import Iterator
from typing import Any

import cv2
import numpy as np
from PIL import Image, JpegImagePlugin

from .images import ImageFile, full_scale, open_header

_QUALITY = 95  # of lossy formats: no loss that the eye can see
_WRITABLE = {"JPEG", "MPO", "PNG", "TIFF", "HEIF", "AVIF", "WEBP", "GIF", "BMP", "PPM", "TGA"}
_PNG_COLOUR_AND_SIZE = {b"iCCP", b"gAMA", b"cHRM", b"sRGB", b"cICP", b"pHYs"}
_PNG_HEADER = 33  # bytes: the signature and IHDR
_NCLX = ("color_primaries", "transfer_characteristics", "matrix_coefficients", "full_range_flag")
# An AVIF header's boxes for over 8 bits, or for primaries other than sRGB's: Pillow drops both.
_WIDE_AVIF = re.compile(rb"pixi\0{4}.[\x09-\x10]|colrnclx\0[^\1\2]", re.DOTALL)


def why_not_copied(original: ImageFile) -> str:
    """The refusal of a file of which a copy would lose something; "" for any other."""
    if original.format not in _WRITABLE:
        reason = f"{original.format} files cannot be written"
    elif original.frames > 1:
        reason = f"it has {original.frames} pages or frames, and a copy would keep only one"
    elif original.format == "AVIF" and _WIDE_AVIF.search(original.content[:4096]):
        reason = "a copy would lose this AVIF's depth or wide colours"
    else:
        return ""
    return f"{original.name} is not copied: {reason}. Save it as one PNG, TIFF or JPEG"


def encode_copy(image: np.ndarray, original: ImageFile) -> bytes:
    """An edited photograph, with white at 1, as a file like the original but upright and bare.

    Format, depth, transparency, colour profile and resolution stay. EXIF data does not.
    """
    if refusal := why_not_copied(original):
        raise ValueError(refusal)
    values = _stored_values(image, original)
    if original.format == "PNG":
        return _png(values, original)
    file = io.BytesIO()
    if original.format == "HEIF":
        _save_heif(file, values, original)
    elif values.dtype == np.uint8:
        _save_common(file, values, original)
    elif original.format == "TIFF":
        _save_deep_tiff(file, values, original)
    else:
        suffix = ".pfm" if values.dtype.kind == "f" else ".pnm"
        return cv2.imencode(suffix, values[..., ::-1] if values.ndim == 3 else values)[1].tobytes()
    return file.getvalue()


def _stored_values(image: np.ndarray, original: ImageFile) -> np.ndarray:
    kind, white = original.pixels.dtype, full_scale(original.pixels)
    if image is original.pixels:
        values = image
    elif kind == np.uint8:  # the usual case, in one pass that rounds and saturates
        values = cv2.addWeighted(image, white, image, 0, 0, dtype=cv2.CV_8U)
    elif kind.kind == "f":
        values = (image * white).astype(kind)
    else:
        scaled = np.multiply(image, white, dtype=np.result_type(kind, np.float32))
        values = np.rint(np.clip(scaled, 0, min(white, np.iinfo(kind).max))).astype(kind)
    return original.with_alpha(values)


def _save_common(file: io.BytesIO, values: np.ndarray, original: ImageFile) -> None:
    picture, kind = Image.fromarray(values), original.format.replace("MPO", "JPEG")
    options: dict[str, Any] = {}
    if original.mode == "LAB":
        picture = picture.convert("LAB")
    if original.mode != "CMYK":  # whose profile describes inks
        options["icc_profile"] = original.info.get("icc_profile")
    if "dpi" in original.info:
        options["dpi"] = original.info["dpi"]
    if kind in ("JPEG", "WEBP", "AVIF"):
        options["quality"] = _QUALITY
    if kind == "JPEG":
        header = open_header(io.BytesIO(original.content))
        options["subsampling"] = JpegImagePlugin.get_sampling(header)
    elif kind == "WEBP" and b"VP8L" in _webp_chunks(original.content):
        options |= {"lossless": True, "exact": True, "quality": 50}  # here quality is effort
    elif kind == "TIFF" and original.info.get("compression") != "raw":
        options["compression"] = "tiff_adobe_deflate"
    picture.save(file, kind, **options)


def _webp_chunks(content: bytes) -> Iterator[bytes]:
    start = 12
    while start + 8 <= len(content):
        kind, length = struct.unpack_from("<4sI", content, start)
        yield kind
        start += 8 + length + length % 2


def _png(values: np.ndarray, original: ImageFile) -> bytes:
    """Encoders take few of PNG's colour chunks, so the original's are carried over as they are."""
    import imagecodecs

    kept, start, kind = b"", _PNG_HEADER, b""
    while kind != b"IDAT":
        length, kind = struct.unpack_from(">I4s", original.content, start)
        if kind in _PNG_COLOUR_AND_SIZE:
            kept += original.content[start : start + 12 + length]
        start += 12 + length
    encoded = bytes(imagecodecs.png_encode(np.ascontiguousarray(values), level=3))
    return encoded[:_PNG_HEADER] + kept + encoded[_PNG_HEADER:]


def _save_heif(file: io.BytesIO, values: np.ndarray, original: ImageFile) -> None:
    import pillow_heif

    channels = np.atleast_3d(values).shape[2]
    mode = ["L", "LA", "RGB", "RGBA"][channels - 1] + (";16" if values.dtype == np.uint16 else "")
    heif = pillow_heif.from_bytes(mode, values.shape[1::-1], values.tobytes())
    if profile := original.info.get("icc_profile"):
        heif.info["icc_profile"] = profile
    colours = original.info.get("nclx_profile") or {}
    heif.save(file, quality=_QUALITY, **{name: colours[name] for name in _NCLX if name in colours})


def _save_deep_tiff(file: io.BytesIO, values: np.ndarray, original: ImageFile) -> None:
    import tifffile

    tifffile.imwrite(
        file,
        values,
        photometric="rgb" if original.pixels.ndim == 3 else "minisblack",
        extrasamples=None if original.alpha is None else ["unassalpha"],
        compression="zlib",
        iccprofile=original.info.get("icc_profile"),
        resolution=original.info.get("dpi"),
        metadata=None,
    )
