"""A user's images, relit and handed back in the form in which they came."""

import itertools
import os
from collections.abc import Iterator
from typing import Any

import joblib
import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from ..aligned.layout import require_our_layout
from ..aligned.relighting import Relighter
from ..core.arrays import full_scale, require_light, samples, to_float
from ..core.directions import as_lights
from ..core.parallel import each
from ..data.images import read_image
from ..portraits.portrait import largest_portrait
from ..shading.lighting import as_lighting

_CODED_COLOURS = ("P", "PA", "CMYK", "YCbCr", "LAB", "HSV")  # Pillow modes that are read as RGB


def opened(photo: Any) -> Any:
    """A file as 8-bit RGB (H, W, 3). Anything else is taken to be an image already."""
    if not isinstance(photo, str | os.PathLike):
        return photo
    return np.rint(255 * np.clip(read_image(os.fspath(photo), color=True), 0, 1)).astype(np.uint8)


def like(original: Any, changed: np.ndarray) -> Any:
    """`changed`, made from `to_float(original)`, in the original's type, range and channels."""
    if not isinstance(original, Image.Image):
        return _as_array_like(np.asarray(original), changed)
    if original.mode not in _CODED_COLOURS:
        result = Image.fromarray(_as_array_like(np.asarray(original), changed))
        result.info |= original.info  # which may name a transparent colour
        return result
    colours = like(original.convert("RGBA" if original.has_transparency_data else "RGB"), changed)
    return colours.convert(original.mode, palette=Image.Palette.ADAPTIVE)


def _as_array_like(original: np.ndarray, changed: np.ndarray) -> np.ndarray:
    given = samples(original)
    white = full_scale(given)
    values = changed * np.float32(white)
    if given.dtype.kind != "f":
        values = np.rint(np.clip(values, 0, white))
    result = original.copy()  # which keeps any alpha channel
    np.atleast_3d(result)[..., : np.atleast_3d(values).shape[2]] = np.atleast_3d(values)
    return result


def under_lamps(
    photo: Any, lights: ArrayLike, aligned: bool = False, ambient: float = 0.15
) -> Iterator[Any]:
    """`relight`'s result for each light (K, 3) in turn, as an image like the one given.

    The face is found once, and at once: a photograph that has none raises a `ValueError` here.
    """
    image, vectors = opened(photo), np.atleast_2d(as_lights(lights))
    if aligned:
        require_our_layout(face := require_light(to_float(image)))
        lightings = (as_lighting(light, ambient) for light in vectors)
        return (like(image, result) for result in Relighter().each(face, lightings))
    portrait = largest_portrait(image)

    def relit(light: np.ndarray) -> Any:
        return like(image, portrait.relight(light, ambient))

    # The first takes the old light out, which the others then need not do.
    first, cores = relit(vectors[0]), joblib.cpu_count()
    parts = (each(relit, vectors[k:][:cores], local=True) for k in range(1, len(vectors), cores))
    return itertools.chain([first], itertools.chain.from_iterable(parts))
