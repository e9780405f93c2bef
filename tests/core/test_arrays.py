import numpy as np
import pytest
from PIL import Image

from faceillum.core.arrays import as_people, as_stack, to_float

COLOURS = np.random.default_rng(0).integers(0, 4, (12, 10, 3), np.uint8) * 80


@pytest.mark.parametrize("mode", ["RGB", "RGBA", "P", "CMYK", "YCbCr", "HSV", "LAB"])
def test_pillow_images_are_read_as_colours(mode):
    picture = Image.fromarray(COLOURS).convert(mode, palette=Image.Palette.ADAPTIVE)
    assert np.abs(to_float(picture) - COLOURS / 255).mean() < 0.02


@pytest.mark.parametrize(
    "levels", [COLOURS * 1.0, COLOURS.astype(int), COLOURS * 257.0, (COLOURS * 257.0).astype(">u2")]
)
def test_levels_are_brought_to_one(levels):
    np.testing.assert_allclose(to_float(levels), COLOURS / 255, atol=1e-6)


def test_a_stack_has_one_scale():
    stack = np.array([COLOURS[..., 0] * 257.0, COLOURS[..., 0] / 80])
    np.testing.assert_allclose(as_stack(stack), stack / 65535, rtol=1e-6)


@pytest.mark.parametrize(
    "signed", [(COLOURS - COLOURS.mean()) / COLOURS.std(), COLOURS / 127.5 - 1, COLOURS - 300.0]
)
def test_signed_images_are_refused(signed):
    with pytest.raises(ValueError, match="never negative"):
        to_float(signed)


def test_highlights_stay_and_noise_below_black_is_black():
    assert to_float([[2.5, 0.5], [0.25, -0.01]]).tolist() == [[2.5, 0.5], [0.25, 0]]


@pytest.mark.parametrize("labels", [[1, np.nan], ["ann", np.nan], ["ann", None]])
def test_a_missing_label_is_refused(labels):
    with pytest.raises(ValueError, match="image 1 has no person"):
        as_people(labels, 2)


@pytest.mark.parametrize("kind", ["uint8", "float", "grey", "RGBA", "P"])
def test_what_is_transparent_is_black(kind):
    hidden = (COLOURS[0, 0] == COLOURS).all(2)
    alpha = np.where(hidden, 3, 255 - COLOURS[..., 0] // 2).astype(np.uint8)
    colours = COLOURS[..., 1] if kind == "grey" else COLOURS
    image = np.dstack([colours, alpha])
    if kind == "float":
        image = image / 255
    elif kind == "RGBA":
        image = Image.fromarray(image)
    elif kind == "P":
        image = Image.fromarray(COLOURS).convert("P", palette=Image.Palette.ADAPTIVE)
        image.info["transparency"] = image.getpixel((0, 0))
    found = to_float(image)
    assert COLOURS[0, 0].any() and not found[hidden].any()
    np.testing.assert_allclose(found[~hidden], colours[~hidden] / 255, atol=1e-6)


def test_a_wholly_transparent_image_is_refused():
    with pytest.raises(ValueError, match="wholly transparent"):
        to_float(np.dstack([COLOURS, 0 * COLOURS[..., 0]]))
