"""Edited copies of image files, which keep what the original had or are refused by name."""

import io
import re
from typing import Any

import cv2
import imagecodecs
import numpy as np
from PIL import Image, JpegImagePlugin
from PIL.ExifTags import Base as Tag

from ..core.arrays import full_scale
from ..data.images import ImageFile, pillow_image
from .containers import bare_jpeg, bare_webp, png_like, webp_chunks
from .credits import MAIN_TAGS, Credits, as_exif, read_credits

_QUALITY = 95  # of lossy formats that do not state their own: no loss that the eye can see
_WRITABLE = {"JPEG", "MPO", "PNG", "TIFF", "HEIF", "AVIF", "WEBP", "GIF", "BMP", "PPM", "TGA"}
_LEFT_AS_THEY_ARE = {"JPEG": bare_jpeg, "MPO": bare_jpeg, "WEBP": bare_webp}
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
    """An edited photograph, with white at 1 or in its own type, as a file like the original.

    Format, depth, transparency, colour profile, resolution, date, author and copyright stay, and
    other metadata does not. Given the original's own `pixels`, a JPEG or WebP is not encoded again.
    """
    if refusal := why_not_copied(original):
        raise ValueError(refusal)
    credits = read_credits(original)
    if image is original.pixels and original.format in _LEFT_AS_THEY_ARE:
        exif = as_exif(credits, original.orientation, original.info.get("dpi"))
        return _LEFT_AS_THEY_ARE[original.format](original.content, exif)
    values = _stored_values(image, original)
    if original.format == "PNG":
        encoded = imagecodecs.png_encode(np.ascontiguousarray(values), level=3)
        return png_like(bytes(encoded), original.content, as_exif(credits))
    file = io.BytesIO()
    if original.format == "HEIF":
        _save_heif(file, values, original, credits)
    elif original.format == "TIFF":
        _save_tiff(file, values, original, credits)
    elif values.dtype == np.uint8:
        _save_common(file, values, original, credits)
    else:
        suffix = ".pfm" if values.dtype.kind == "f" else ".pnm"
        return cv2.imencode(suffix, values[..., ::-1] if values.ndim == 3 else values)[1].tobytes()
    return file.getvalue()


def _stored_values(image: np.ndarray, original: ImageFile) -> np.ndarray:
    kind, white = original.pixels.dtype, full_scale(original.pixels)
    if image is original.pixels or image.dtype in (np.uint8, np.uint16):
        values = image
    elif kind.kind == "f":
        values = (image * white).astype(kind)
    else:
        scaled = np.multiply(image, white, dtype=np.result_type(kind, np.float32))
        values = np.rint(np.clip(scaled, 0, min(white, np.iinfo(kind).max))).astype(kind)
    return original.with_alpha(values)


def _save_common(
    file: io.BytesIO, values: np.ndarray, original: ImageFile, credits: Credits
) -> None:
    kind = original.format.replace("MPO", "JPEG")
    if kind == "JPEG" and values.ndim == 3:  # Pillow's own layout, which it takes without a copy
        padded = cv2.cvtColor(values, cv2.COLOR_RGB2RGBA)
        picture = Image.frombuffer("RGBX", values.shape[1::-1], padded, "raw", "RGBX", 0, 1)
    else:
        picture = Image.fromarray(values)
    options: dict[str, Any] = {"icc_profile": _profile(original), "exif": as_exif(credits)}
    if "dpi" in original.info:
        options["dpi"] = original.info["dpi"]
    if kind == "JPEG":
        options |= _jpeg_quality(original)
    elif kind == "WEBP" and b"VP8L" in dict(webp_chunks(original.content)):
        options |= {"lossless": True, "exact": True, "quality": 50}  # here quality is effort
    elif kind in ("WEBP", "AVIF"):
        options["quality"] = _QUALITY
    picture.save(file, kind, **options)


def _jpeg_quality(original: ImageFile) -> dict[str, Any]:
    """The original's own quantisation tables, channel by channel, and its subsampling."""
    header = pillow_image(io.BytesIO(original.content))
    used = [table for *_, table in header.layer[:3]]
    used = used[:2] if used[1:2] == used[2:] else used  # the last table serves the other channels
    subsampling = max(JpegImagePlugin.get_sampling(header), 0)  # none, if Pillow cannot write it
    return {"qtables": [header.quantization[one] for one in used], "subsampling": subsampling}


def _profile(original: ImageFile) -> bytes | None:
    """CMYK and Lab were read as RGB, which their profiles do not describe."""
    return None if original.mode in ("CMYK", "LAB") else original.info.get("icc_profile")


def _save_heif(file: io.BytesIO, values: np.ndarray, original: ImageFile, credits: Credits) -> None:
    import pillow_heif

    channels = np.atleast_3d(values).shape[2]
    mode = ["L", "LA", "RGB", "RGBA"][channels - 1] + (";16" if values.dtype == np.uint16 else "")
    heif = pillow_heif.from_bytes(mode, values.shape[1::-1], values.tobytes())
    heif.info.update({"icc_profile": _profile(original), "exif": as_exif(credits) or None})
    colours = original.info.get("nclx_profile") or {}
    heif.save(file, quality=_QUALITY, **{name: colours[name] for name in _NCLX if name in colours})


def _save_tiff(file: io.BytesIO, values: np.ndarray, original: ImageFile, credits: Credits) -> None:
    import tifffile

    tags = {tag: text for tag, text in credits.items() if tag in MAIN_TAGS}
    if taken := credits.get(Tag.DateTimeOriginal):  # it gets one date, best that of the shot
        tags[Tag.DateTime] = taken
    dpi = np.array(original.info.get("dpi", 0), float)
    tifffile.imwrite(
        file,
        values,
        photometric="rgb" if original.pixels.ndim == 3 else "minisblack",
        extrasamples=None if original.alpha is None else ["unassalpha"],
        compression=None if original.info.get("compression") == "raw" else "zlib",
        iccprofile=_profile(original),
        resolution=tuple(dpi.tolist()) if (dpi > 0).all() else None,
        extratags=[(tag, "s", 0, text, True) for tag, text in tags.items()],
        metadata=None,
    )
