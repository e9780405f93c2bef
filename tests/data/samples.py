import numpy as np
import pillow_heif

pillow_heif.register_heif_opener()

GREY = np.add.outer(np.arange(24) * 4, np.arange(32) * 5).astype(np.uint8)
COLOUR = np.dstack([GREY, GREY[::-1], GREY // 2])
DEEP = COLOUR.astype(np.uint16) * 13 + 7  # dark, with detail below the top byte


def assert_same(first, second):
    np.testing.assert_array_equal(first.images, second.images)
    np.testing.assert_allclose(first.lights, second.lights)
    assert first.people.tolist() == second.people.tolist()
