"""The built-in data: procedural people, photographed as Yale B was."""

import functools

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ..core.directions import FRONTAL, unit, yale_lights
from ..core.parallel import each
from ..shading.heads import FACE_IN_PORTRAIT, head
from ..shading.rendering import render
from ..shading.surfaces import Surface
from .faces import Faces


def photograph(
    surface: Surface, lights: np.ndarray, seed: int = 0, bounced: float = 0.012
) -> np.ndarray:
    """Renders with a camera's faults: gloss, uneven flashes, bounced light, drift, noise and 8 bits."""
    random = np.random.default_rng(seed)
    images = render(surface, lights)
    rows, columns = surface.albedo.shape
    for image, light in zip(images, unit(lights)):
        highlight = (
            np.maximum(surface.normals @ unit(light + 1.001 * FRONTAL).astype(np.float32), 0.5)
            ** 32
        )
        image += 0.08 * highlight * (image > 0) + (bounced + 0.04 * image.mean()) * surface.albedo
        drift = cv2.getRotationMatrix2D((columns / 2, rows / 2), random.normal(0, 0.3), 1)
        drift[:, 2] += random.normal(0, 0.7, 2)
        moved = cv2.warpAffine(image, drift, (columns, rows), borderMode=cv2.BORDER_REPLICATE)
        image[:] = moved * random.normal(1.1, 0.05) + 0.008 * random.standard_normal(
            image.shape, np.float32
        )
    return np.rint(np.clip(images, 0, 1) * 255) / np.float32(255)


def portrait(
    seed: int | None,
    yaw: float = 0,
    light: ArrayLike = (0, 0.3, 1),
    texture: np.ndarray | None = None,
) -> np.ndarray:
    """A whole procedural head, softly lit and turned about its eyes. `texture` replaces the frontal view."""
    model = _whole_head(seed)
    frontal = (
        0.7 * render(model, unit(light))[0] + 0.5 * model.albedo if texture is None else texture
    )
    height = model.height - model.height[FACE_IN_PORTRAIT][44, 34]
    solid = turn((model.height > 1) * 1.0, height, yaw)
    return solid * turn(frontal, height, yaw) + (1 - solid) * np.float32(0.75)


@functools.lru_cache(16)
def _whole_head(seed: int | None) -> Surface:
    return head(seed, portrait=True)


def synthetic_faces(people: int = 10, seed: int = 0) -> Faces:
    """A seeded population under Yale B's 64 lights. Person k has the surface `head(1000 * seed + k)`."""
    lights = yale_lights()
    seeds = range(1000 * seed + 1, 1000 * seed + people + 1)
    images = np.concatenate(each(lambda own: photograph(head(own), lights, own), seeds, local=True))
    names = np.repeat([f"synthetic{k:02}" for k in range(1, people + 1)], len(lights))
    return Faces(images, names, np.tile(lights, (people, 1)), synthetic=True)


def turn(
    texture: np.ndarray, height: np.ndarray, yaw: float, background: float = 0.0
) -> np.ndarray:
    """A frontal image mapped on a height field and seen with the nose `yaw` degrees to the image's left.

    The axis stands at height 0 in the middle column. Nearer parts hide farther ones.
    """
    if yaw > 0:
        return turn(texture[:, ::-1], height[:, ::-1], -yaw, background)[:, ::-1].copy()
    columns = np.arange(texture.shape[1], dtype=np.float32)
    middle, angle = columns[-1] / 2, np.radians(-yaw)
    seen_at = middle + (columns - middle) * np.cos(angle) + height * np.sin(angle)
    # The camera is to the face's left, so whatever lands left of an earlier point is behind it.
    horizon = np.maximum.accumulate(seen_at, axis=1)
    visible = seen_at >= horizon
    end_to_end = (np.ptp(seen_at) + 1.0) * np.arange(len(texture))[
        :, None
    ]  # all rows in one interpolation
    image = np.interp(columns + end_to_end, (seen_at + end_to_end)[visible], texture[visible])
    return np.where(
        (columns < horizon[:, :1]) | (columns > horizon[:, -1:]), background, image
    ).astype(np.float32)
