import struct
import zlib

import cv2
import imagecodecs
import numpy as np
import OpenEXR
import pillow_heif
import pytest
import tifffile
from PIL import Image, ImageOps, PngImagePlugin

import faceillum as fi
from faceillum.data import read_images, read_probe
from faceillum.data.images import open_image, pixel_count
from faceillum.lab import Run

from ..conftest import save
from .samples import COLOUR, DEEP, GREY


@pytest.mark.parametrize(
    ("name", "mode", "options"),
    [
        ("a b é.PNG", "L", {}),
        ("p.png", "P", {}),
        ("a.png", "RGBA", {}),
        ("la.png", "LA", {}),
        ("a.tif", "RGB", {}),
        ("a.tga", "RGB", {}),
        ("a.bmp", "RGB", {}),
        ("a.webp", "RGB", {"lossless": True}),
        ("a.pgm", "L", {}),
        ("cmyk.jpg", "CMYK", {"quality": 98}),
        ("p.JPEG", "RGB", {"quality": 98, "progressive": True}),
        ("a.HEIC", "RGB", {"quality": 95}),
        ("gif.png", "L", {"format": "GIF"}),
        ("subject01.leftlight", "L", {"format": "GIF"}),
    ],
)
def test_image_formats(tmp_path, name, mode, options):
    Image.fromarray(GREY).convert(mode).save(tmp_path / name, **options)
    grey, colour = fi.read_image(tmp_path / name), fi.read_image(tmp_path / name, color=True)
    assert grey.dtype == colour.dtype == np.float32 and colour.shape == (24, 32, 3)
    np.testing.assert_allclose(grey, GREY / 255, atol=0.02 if "quality" in options else 1e-6)


@pytest.mark.parametrize("top", [255, 4095, 65535])
@pytest.mark.parametrize("text", [False, True])
def test_pgm(tmp_path, top, text):
    values = np.rint(GREY / 255 * top).astype(">u2" if top > 255 else "u1")
    body = " ".join(map(str, values.ravel())).encode() if text else values.tobytes()
    (tmp_path / "a.pgm").write_bytes(
        f"P{2 if text else 5}\n# a comment\n32 24\n{top}\n".encode() + body
    )
    np.testing.assert_allclose(fi.read_image(tmp_path / "a.pgm"), GREY / 255, atol=2e-4)


@pytest.mark.parametrize("name", ["a.png", "a.tiff"])
def test_sixteen_bits(tmp_path, name):
    Image.fromarray(GREY.astype(np.uint16) * 3).save(tmp_path / name)
    np.testing.assert_allclose(fi.read_image(tmp_path / name), GREY * 3.0 / 65535, atol=1e-7)


@pytest.mark.parametrize("name", ["a.jpg", "a.heic", "a.tif", "a.png"])
def test_exif_rotation(tmp_path, name):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(np.rot90(GREY)).convert("RGB").save(
        tmp_path / name, exif=exif.tobytes(), **{"quality": 98} if name[2] in "jh" else {}
    )
    np.testing.assert_allclose(fi.read_image(tmp_path / name), GREY / 255, atol=0.02)
    np.testing.assert_allclose(
        open_image(tmp_path / name).unturned()[..., 0], np.rot90(GREY), atol=5
    )


@pytest.mark.parametrize("suffix", ["png", "jpg", "pgm", "heic", "webp", "bmp", "gif"])
def test_truncated_and_empty_images_are_named(tmp_path, suffix):
    path = save(tmp_path / f"cut.{suffix}", np.random.default_rng(0).random((64, 64)))
    whole = path.read_bytes()
    for length in (len(whole) // 2, 20, 0):
        path.write_bytes(whole[:length])
        with pytest.raises(ValueError, match=f"cut.{suffix} is"):
            fi.read_image(path)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("side", [17_000, 60_000])
def test_a_huge_image_is_refused_by_its_header(tmp_path, side):
    content = save(tmp_path / "huge.png", GREY / 255).read_bytes()
    header = b"IHDR" + struct.pack(">II", side, side) + content[24:29]
    (tmp_path / "huge.png").write_bytes(
        content[:12] + header + struct.pack(">I", zlib.crc32(header)) + content[33:]
    )
    with pytest.raises(ValueError, match="huge.png is over the limit of 250 megapixels"):
        fi.read_image(tmp_path / "huge.png")


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("name", ["a.png", "a.tif", "deep.tif"])
def test_every_orientation_agrees_with_pillow(tmp_path, name, orientation):
    picture = Image.fromarray(GREY)
    picture.getexif()[0x0112] = orientation
    if name == "deep.tif":
        tag = (0x0112, "H", 1, orientation)
        tifffile.imwrite(tmp_path / name, GREY * np.uint16(257), extratags=[tag])
    else:
        picture.save(tmp_path / name, exif=picture.getexif())
    upright = np.asarray(ImageOps.exif_transpose(picture))
    np.testing.assert_allclose(fi.read_image(tmp_path / name), upright / 255, atol=1e-6)
    assert np.array_equal(open_image(tmp_path / name).unturned().astype(np.uint8), GREY)


def test_exif_that_pillow_cannot_write_back(tmp_path):
    """A turned photograph whose GPS altitude is a negative, signed fraction."""
    main = struct.pack("<HHHIIHHIII", 2, 0x0112, 3, 1, 6, 0x8825, 4, 1, 38, 0)
    gps = struct.pack("<HHHIIIii", 1, 6, 10, 1, 56, 0, -5, 1)
    exif = b"Exif\0\0II*\0\x08\0\0\0" + main + gps
    Image.fromarray(np.rot90(GREY)).save(tmp_path / "a.jpg", exif=exif, quality=98)
    np.testing.assert_allclose(fi.read_image(tmp_path / "a.jpg"), GREY / 255, atol=0.02)


@pytest.mark.parametrize("name", ["a.png", "lzw.tif", "planes.tif", "a.ppm"])
def test_sixteen_bit_colour(tmp_path, name):
    if name == "planes.tif":
        planes = np.moveaxis(DEEP, -1, 0)
        tifffile.imwrite(tmp_path / name, planes, photometric="rgb", planarconfig="separate")
    else:
        cv2.imwrite(tmp_path / name, DEEP[..., ::-1])
    np.testing.assert_allclose(fi.read_image(tmp_path / name, color=True), DEEP / 65535, atol=1e-7)


def test_ten_bit_heic(tmp_path):
    ramp = np.broadcast_to(np.arange(64, dtype=np.uint16)[:, None] * 64, (32, 64, 3))
    pillow_heif.from_bytes("RGB;16", (64, 32), ramp.tobytes()).save(tmp_path / "a.heic", quality=-1)
    assert len(np.unique(fi.read_image(tmp_path / "a.heic"))) > 48  # 8 bits would leave 16


@pytest.mark.parametrize(
    "stored",
    [GREY / 255, GREY * 1.0, GREY * 257.0, GREY.astype(np.int32), GREY.astype(np.int32) * 257],
)
@pytest.mark.parametrize("channels", [1, 3])
def test_types_that_state_no_range(tmp_path, stored, channels):
    kind = "rgb" if channels == 3 else "minisblack"
    tifffile.imwrite(tmp_path / "a.tif", np.dstack([stored] * channels).squeeze(), photometric=kind)
    np.testing.assert_allclose(fi.read_image(tmp_path / "a.tif"), GREY / 255, atol=1e-6)


def test_a_dark_frame_keeps_its_place_in_a_set(tmp_path):
    levels = np.float32([GREY * 257.0, GREY / 100])
    for name, image in zip("12", levels):
        tifffile.imwrite(tmp_path / f"{name}.tif", image)
    for images in (read_images(sorted(tmp_path.iterdir())), fi.load_faces(tmp_path).images):
        np.testing.assert_allclose(images, levels / 65535, rtol=1e-6)


@pytest.mark.parametrize("stored", [255 - GREY, (255 - GREY) * np.uint16(257), 1 - GREY / 255])
def test_white_is_zero(tmp_path, stored):
    tifffile.imwrite(tmp_path / "a.tif", stored, photometric="miniswhite")
    np.testing.assert_allclose(fi.read_image(tmp_path / "a.tif"), GREY / 255, atol=1e-6)


def test_a_thumbnail_is_never_taken_for_the_photograph(tmp_path):
    with tifffile.TiffWriter(tmp_path / "scan.tif") as tiff:
        tiff.write(GREY[::4, ::4], subfiletype=1)
        tiff.write(GREY)
    assert fi.read_image(tmp_path / "scan.tif").shape == GREY.shape
    with tifffile.TiffWriter(tmp_path / "raw.nef") as tiff:
        tiff.write(COLOUR[::4, ::4], subfiletype=1, subifds=1)
        tiff.write(DEEP[..., 0], photometric="cfa")
    tifffile.imwrite(tmp_path / "raw.dng", COLOUR, extratags=[(50706, "B", 4, (1, 4, 0, 0))])
    for name in ("raw.nef", "raw.dng"):
        with pytest.raises(ValueError, match=f"{name} is a camera's raw file"):
            fi.read_image(tmp_path / name)


def test_light_probes_are_linear(tmp_path):
    sky = np.random.default_rng(0).uniform(0.2, 1, (8, 16, 3)).astype(np.float32)
    cv2.imwrite(tmp_path / "a.hdr", 50 * sky[..., ::-1])
    OpenEXR.File({}, {"RGB": 50 * sky}).write(str(tmp_path / "a.exr"))
    save(tmp_path / "a.png", 1.055 * sky ** (1 / 2.4) - 0.055)
    for name, gain in {"a.hdr": 50, "a.exr": 50, "a.png": 1}.items():
        probe = read_probe(tmp_path / name)
        assert probe.dtype == np.float32
        np.testing.assert_allclose(probe / gain, sky, atol=0.01)


def test_an_overflowed_sun_stays_the_brightest_light(tmp_path):
    sky = np.ones((8, 16, 3), np.float16)
    sky[2, 3:6] = np.array([60000, np.inf, -3])[:, None]
    OpenEXR.File({}, {"RGB": sky}).write(str(tmp_path / "a.exr"))
    assert read_probe(tmp_path / "a.exr")[2, 3:6, 0].tolist() == [60000, 60000, 0]


def test_bad_probes_are_named(tmp_path):
    save(tmp_path / "square.png", np.ones((8, 8)))
    save(tmp_path / "night.png", np.zeros((8, 16)))
    (tmp_path / "cut.hdr").write_bytes(b"#?RADIANCE\n")
    (tmp_path / "cut.exr").write_bytes(b"v/1\1\2\0")
    for file in tmp_path.iterdir():
        cause = {"square": "8 x 8", "night": "all black", "cut": "truncated"}[file.stem]
        with pytest.raises(ValueError, match=f"{file.name} is {cause}"):
            read_probe(file)


def test_a_probe_among_photographs_is_called_what_it_is(tmp_path):
    cv2.imwrite(str(tmp_path / "sky.hdr"), np.ones((4, 8, 3), np.float32))
    with pytest.raises(ValueError, match="sky.hdr is an HDR or EXR file"):
        fi.read_image(tmp_path / "sky.hdr")


@pytest.mark.parametrize("name", ["a.png", "a.webp", "a.tif", "deep.png", "deep.tif"])
def test_a_transparent_face_is_not_found_and_its_pixels_are_kept(tmp_path, name, photo):
    alpha = np.full((300, 680), 255, np.uint8)
    alpha[:, 340:] = 0
    stored = np.dstack([np.hstack([photo, photo]), alpha])
    if name.startswith("deep"):
        stored = stored * np.uint16(257)
        imagecodecs.imwrite(tmp_path / name, stored)
    else:
        Image.fromarray(stored).save(tmp_path / name, lossless=True, exact=True)
    for image in (fi.read_image(tmp_path / name), stored):
        assert [one.box.right < 340 for one in fi.find_portraits(image)] == [True]
    file = open_image(tmp_path / name)
    np.testing.assert_array_equal(file.with_alpha(file.pixels), stored)


@pytest.mark.parametrize("stored", [COLOUR, DEEP])
def test_a_tiffs_saved_selection_hides_nothing(tmp_path, stored):
    channels = np.dstack([stored, stored[..., 0] > np.median(stored)])
    tifffile.imwrite(tmp_path / "a.tif", channels, photometric="rgb", extrasamples=["unspecified"])
    np.testing.assert_array_equal(open_image(tmp_path / "a.tif").pixels, stored)


@pytest.mark.parametrize("name", ["a.jpg", "a.png"])
def test_pillows_limit_is_heeded_and_only_a_notebook_raises_it(tmp_path, monkeypatch, name):
    path = save(tmp_path / name, COLOUR / 255)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    with pytest.raises(ValueError, match=f"{name} .* set PIL.Image.MAX_IMAGE_PIXELS = 250_000_000"):
        fi.read_image(path)
    assert Image.MAX_IMAGE_PIXELS == 100
    Run("10", tmp_path)
    assert fi.read_image(path).shape == GREY.shape and Image.MAX_IMAGE_PIXELS == 250_000_000


@pytest.mark.parametrize("curve", [13, 16, 18])
@pytest.mark.parametrize("name", ["a.hif", "a.avif", "a.png"])
def test_hdr_tones_are_never_taken_for_srgb(tmp_path, name, curve):
    path = tmp_path / name
    if name == "a.hif":
        heif = pillow_heif.from_bytes("RGB;16", (32, 24), DEEP.tobytes())
        heif.save(path, color_primaries=9, transfer_characteristics=curve)
    elif name == "a.avif":
        path.write_bytes(imagecodecs.avif_encode(COLOUR, primaries=9, transfer=curve))
    else:
        chunks = PngImagePlugin.PngInfo()
        chunks.add(b"cICP", bytes([9, curve, 0, 1]))
        Image.fromarray(COLOUR).save(path, pnginfo=chunks)
    if curve == 13:  # sRGB
        assert fi.read_image(path).shape == GREY.shape
    else:
        with pytest.raises(ValueError, match=f"{name} holds HDR tones"):
            fi.read_image(path)


def test_a_probe_in_blenders_layers(tmp_path):
    sky = np.random.default_rng(0).uniform(0.2, 1, (3, 8, 16)).astype(np.float32)

    def layered(*layers):
        channels = {
            f"{layer}.{colour}": gain * values
            for gain, layer in enumerate(layers, 1)
            for colour, values in zip("RGB", sky)
        }
        OpenEXR.File({}, channels).write(str(tmp_path / "a.exr"))
        return read_probe(tmp_path / "a.exr")

    for layers in (["ViewLayer.Combined", "ViewLayer.AO"], ["sky"]):
        np.testing.assert_array_equal(layered(*layers), np.dstack(sky))
    with pytest.raises(ValueError, match="a.exr has the channels .*: save one layer"):
        layered("day", "night")


@pytest.mark.ci
def test_awkward_files_from_other_programs(real_data):
    if not (folder := real_data / "awkward").exists():
        pytest.skip("there is no awkward/ among the real data")
    assert read_probe(folder / "layered.exr").shape[2] == 3
    assert len(fi.find_portraits(fi.read_image(folder / "cutout_hidden_face.png"))) == 1
    with pytest.raises(ValueError, match="HDR tones"):
        fi.read_image(folder / "pq.hif")


@pytest.mark.parametrize("name", ["a.jpg", "a.tif", "a.heic"])
def test_the_pixels_are_counted_from_the_header(tmp_path, name):
    assert pixel_count(save(tmp_path / name, COLOUR / 255)) == GREY.size
