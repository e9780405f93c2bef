import io
import struct

import cv2
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image, ImageCms, PngImagePlugin

from faceillum.core.arrays import to_float
from faceillum.data.copies import encode_copy
from faceillum.data.images import open_image

from .samples import COLOUR, DEEP, GREY

PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()


def dimmed_copy(path, tolerance):
    """The original, and a copy that must hold its pixels at half their brightness."""
    original = open_image(path)
    edited = to_float(original.pixels) / 2
    copy = open_image(io.BytesIO(encode_copy(edited, original)))
    assert (copy.format, copy.pixels.dtype) == (original.format, original.pixels.dtype)
    assert np.abs(to_float(copy.pixels) - edited).mean() <= tolerance
    np.testing.assert_array_equal(copy.alpha, original.alpha)
    return original, copy


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        *[(f"a.{kind}", "RGB") for kind in ("jpg", "heic", "webp", "avif", "tif", "bmp", "tga")],
        *[("a.png", mode) for mode in ("L", "LA", "RGB", "RGBA")],
        ("a.jpg", "L"),
        ("a.pgm", "L"),
        ("a.gif", "P"),
        ("a.tif", "LAB"),
        ("a.tif", "RGBA"),
    ],
)
def test_format_and_mode_stay(tmp_path, name, mode):
    picture = Image.fromarray(COLOUR).convert(mode)
    if mode in ("LA", "RGBA"):
        picture.putalpha(Image.fromarray(GREY))
    picture.save(tmp_path / name)
    _, copy = dimmed_copy(tmp_path / name, 0.02)
    assert copy.mode == mode


@pytest.mark.parametrize("name", ["a.png", "a.jpg", "a.tif", "a.webp", "a.heic"])
def test_the_colour_profile_stays(tmp_path, name):
    Image.fromarray(COLOUR).save(tmp_path / name, icc_profile=PROFILE, dpi=(300, 300))
    original, copy = dimmed_copy(tmp_path / name, 0.02)
    assert copy.info["icc_profile"] == PROFILE
    assert copy.info.get("dpi") == original.info.get("dpi")


def test_colours_stated_without_a_profile_stay(tmp_path):
    Image.fromarray(COLOUR).save(tmp_path / "p3.heic", color_primaries=12, save_nclx_profile=True)
    assert dimmed_copy(tmp_path / "p3.heic", 0.02)[1].info["nclx_profile"]["color_primaries"] == 12
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"gAMA", struct.pack(">I", 100_000))
    Image.fromarray(COLOUR).save(tmp_path / "linear.png", pnginfo=chunks)
    assert dimmed_copy(tmp_path / "linear.png", 0.002)[1].info["gamma"] == 1


@pytest.mark.parametrize("name", ["a.png", "a.gif"])
def test_a_palettes_transparency_stays(tmp_path, name):
    picture = Image.fromarray(COLOUR).quantize(16)
    picture.save(tmp_path / name, transparency=3)
    original = open_image(tmp_path / name)
    copy = open_image(io.BytesIO(encode_copy(to_float(original.pixels), original)))
    np.testing.assert_array_equal(copy.alpha == 0, np.asarray(picture) == 3)


def test_lossless_stays_lossless(tmp_path):
    noise = np.random.default_rng(0).integers(0, 128, COLOUR.shape, np.uint8) * 2
    Image.fromarray(noise).save(tmp_path / "a.webp", lossless=True, icc_profile=PROFILE)
    dimmed_copy(tmp_path / "a.webp", 1e-7)


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.ppm", "grey.png", "grey.pgm", "a.heic"])
def test_depth_stays(tmp_path, name):
    if name == "a.heic":
        pillow_heif.from_bytes("RGB;16", (32, 24), DEEP.tobytes()).save(tmp_path / name)
    else:
        cv2.imwrite(tmp_path / name, DEEP[..., 0] if "grey" in name else DEEP)
    _, copy = dimmed_copy(tmp_path / name, 2e-3 if name == "a.heic" else 1e-5)
    assert copy.pixels.dtype == np.uint16


@pytest.mark.parametrize("stored", [np.float32(GREY), GREY / 255, GREY.astype(np.int32) * 200])
def test_floats_and_wide_integers_keep_their_scale(tmp_path, stored):
    tifffile.imwrite(tmp_path / "a.tif", stored)
    _, copy = dimmed_copy(tmp_path / "a.tif", 1e-6)
    np.testing.assert_allclose(copy.pixels, stored / 2, rtol=1e-6)


@pytest.mark.parametrize("name", ["a.tif", "a.gif", "a.png", "a.webp", "a.heic"])
def test_further_frames_are_refused_and_not_dropped(tmp_path, name):
    frames = [Image.fromarray(COLOUR), Image.fromarray(COLOUR // 2)]
    frames[0].save(tmp_path / name, save_all=True, append_images=frames[1:])
    with pytest.raises(ValueError, match=f"{name} is not copied: it has 2 pages or frames"):
        encode_copy(COLOUR / 255, open_image(tmp_path / name))


def test_a_phones_jpeg_with_a_gain_map_is_copied(tmp_path):
    extra = [Image.fromarray(GREY)]
    Image.fromarray(COLOUR).save(tmp_path / "a.jpg", "MPO", save_all=True, append_images=extra)
    copy = Image.open(io.BytesIO(encode_copy(COLOUR / 255, open_image(tmp_path / "a.jpg"))))
    assert (copy.format, copy.size) == ("JPEG", (32, 24))


def test_a_format_that_cannot_be_written_is_named(tmp_path):
    header = b"8BPS" + struct.pack(">H6xHIIHH", 1, 1, *GREY.shape, 8, 1) + bytes(14)
    (tmp_path / "a.psd").write_bytes(header + GREY.tobytes())
    with pytest.raises(ValueError, match="a.psd is not copied: PSD files cannot be written"):
        encode_copy(GREY / 255, open_image(tmp_path / "a.psd"))
