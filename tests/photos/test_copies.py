import io
import struct

import cv2
import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image, ImageCms, JpegImagePlugin, PngImagePlugin
from PIL.ExifTags import IFD
from PIL.ExifTags import Base as Tag

from faceillum.core.arrays import to_float
from faceillum.data.images import open_image, pillow_image
from faceillum.photos.copies import encode_copy

from ..data.samples import COLOUR, DEEP, GREY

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
    assert copy.mode == mode.replace("LAB", "RGB")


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


AUTHOR, RIGHTS, TAKEN = "Zoë Ng".encode(), "© 2019 Zoë".encode(), b"2019:05:04 10:11:12"


def camera_exif(orientation=None):
    exif = Image.Exif()
    exif.update({Tag.Artist: AUTHOR, Tag.Copyright: RIGHTS})
    exif.update({Tag.Orientation: orientation} if orientation else {})
    exif[IFD.Exif] = {Tag.DateTimeOriginal: TAKEN.decode(), Tag.BodySerialNumber: "SECRET serial"}
    exif[IFD.GPSInfo] = {18: "SECRET place"}
    return exif.tobytes()


def credits_of(content):
    header = pillow_image(io.BytesIO(content))
    exif = header.getexif()
    date = exif.get_ifd(IFD.Exif).get(Tag.DateTimeOriginal) or exif[Tag.DateTime]
    return [text.encode("latin-1") for text in (exif[Tag.Artist], exif[Tag.Copyright], date)]


def both_copies(path):
    original = open_image(path)
    images = original.pixels, to_float(original.pixels) / 2
    return [encode_copy(image, original) for image in images]


@pytest.mark.parametrize("kind", ["jpg", "png", "webp", "avif", "heic"])
def test_date_author_and_copyright_stay_and_nothing_else(tmp_path, kind):
    Image.fromarray(COLOUR).save(path := tmp_path / f"a.{kind}", exif=camera_exif())
    assert b"SECRET" in path.read_bytes()
    for copy in both_copies(path):
        assert credits_of(copy) == [AUTHOR, RIGHTS, TAKEN] and b"SECRET" not in copy


@pytest.mark.parametrize("values", [GREY, DEEP[..., 0]])
@pytest.mark.parametrize("compression", [None, "zlib"])
def test_a_tiffs_credits_stay(tmp_path, values, compression):
    texts = {Tag.Artist: AUTHOR, Tag.Copyright: RIGHTS, Tag.DateTime: TAKEN}
    tags = [(tag, "s", 0, text, True) for tag, text in texts.items()]
    tifffile.imwrite(tmp_path / "a.tif", values, extratags=tags, compression=compression)
    assert credits_of(both_copies(tmp_path / "a.tif")[1]) == [AUTHOR, RIGHTS, TAKEN]


def segment(kind, body):
    return struct.pack(">BBH", 0xFF, kind, len(body) + 2) + body


@pytest.mark.parametrize("place", ["xmp", "iptc", "png text"])
def test_credits_that_an_editor_wrote_stay(tmp_path, place):
    picture, path = Image.fromarray(COLOUR), tmp_path / "a"
    if place == "xmp":
        xmp = b"""<r xmlns:dc="http://purl.org/dc/elements/1.1/" city="SECRET"
            xmlns:p="http://ns.adobe.com/photoshop/1.0/" p:DateCreated="2019-05-04T10:11:12+02:00">
            <dc:creator><Seq> <li>%s</li> </Seq></dc:creator><dc:rights>%s</dc:rights></r>"""
        picture.save(path, "JPEG", xmp=xmp % (AUTHOR, RIGHTS))
    elif place == "iptc":
        fields = {80: AUTHOR, 116: RIGHTS, 55: b"20190504", 60: b"101112+0200", 90: b"SECRET"}
        iptc = b"".join(struct.pack(">BBBH", 28, 2, key, len(v)) + v for key, v in fields.items())
        block = b"Photoshop 3.0\08BIM\4\4\0\0" + struct.pack(">I", len(iptc)) + iptc
        picture.save(path, "JPEG")
        path.write_bytes(b"\xff\xd8" + segment(0xED, block) + path.read_bytes()[2:])
    else:
        texts = PngImagePlugin.PngInfo()
        for key, text in {"Author": AUTHOR, "Copyright": RIGHTS, "Creation Time": TAKEN}.items():
            texts.add_itxt(key, text.decode())
        picture.save(path, "PNG", pnginfo=texts)
    for copy in both_copies(path):
        assert credits_of(copy) == [AUTHOR, RIGHTS, TAKEN] and b"SECRET" not in copy


@pytest.mark.parametrize("mode", ["RGB", "L", "CMYK"])
@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_blocks": 1}])
def test_a_jpeg_left_alone_keeps_its_data_bit_for_bit(mode, options):
    noise = np.random.default_rng(0).integers(0, 256, (40, 56, 3), np.uint8)
    picture, plain = Image.fromarray(noise).convert(mode), io.BytesIO()
    picture.save(plain, "JPEG", quality=70, dpi=(300, 300), **options)
    plain = plain.getvalue()
    thumbnail = segment(0xE0, b"JFXX\0\x10\xff\xd8SECRET\xff\xd9")
    notes = segment(0xE1, camera_exif(6)) + thumbnail + segment(0xFE, b"SECRET comment")
    original = open_image(io.BytesIO(plain[:2] + notes + plain[2:] + b"SECRET video\xff\xd9"))
    copy = encode_copy(original.pixels, original)
    assert copy.endswith(plain[plain.index(b"\xff\xdb") :]) and b"SECRET" not in copy
    np.testing.assert_array_equal(open_image(io.BytesIO(copy)).pixels, original.pixels)
    assert (
        original.pixels.shape[:2] == (56, 40) and Image.open(io.BytesIO(copy)).info["dpi"][0] == 300
    )


@pytest.mark.parametrize("mode", ["RGB", "RGBA"])
def test_a_lossy_webp_left_alone_keeps_its_pixels(tmp_path, mode):
    picture = Image.fromarray(np.dstack([COLOUR, GREY])).convert(mode)
    picture.save(tmp_path / "a.webp", quality=60, exif=camera_exif(8), icc_profile=PROFILE)
    original = open_image(tmp_path / "a.webp")
    copy = open_image(io.BytesIO(encode_copy(original.pixels, original)))
    np.testing.assert_array_equal(
        copy.with_alpha(copy.pixels), original.with_alpha(original.pixels)
    )
    assert copy.info["icc_profile"] == PROFILE


@pytest.mark.parametrize(
    "options",
    [
        {"quality": 55, "subsampling": 2},
        {"quality": 99, "subsampling": 0},
        {"qtables": [[step] * 64 for step in (3, 5, 7)], "subsampling": 1},
    ],
)
def test_an_edited_jpeg_keeps_its_quality_and_subsampling(tmp_path, options):
    Image.fromarray(COLOUR).save(tmp_path / "a.jpg", **options)
    original, copy = Image.open(tmp_path / "a.jpg"), both_copies(tmp_path / "a.jpg")[1]
    copy = Image.open(io.BytesIO(copy))
    assert (copy.quantization, copy.layer) == (original.quantization, original.layer)
    assert JpegImagePlugin.get_sampling(copy) == options["subsampling"]


@pytest.mark.filterwarnings("ignore:Truncated")
def test_flawed_metadata_cost_no_copy(tmp_path):
    Image.fromarray(COLOUR).save(tmp_path / "a.jpg", xmp=b"<broken", exif=camera_exif()[:40])
    dimmed_copy(tmp_path / "a.jpg", 0.02)
