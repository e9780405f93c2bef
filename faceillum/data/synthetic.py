"""The built-in people: shapes from the head model, in skins from London's composites."""

import cv2
import numpy as np
from numpy.typing import ArrayLike

from ..core.colour import to_linear, to_srgb
from ..core.directions import FRONTAL, unit, yale_lights
from ..core.parallel import each
from ..core.warps import resize
from ..shading.heads import head, head_model, random_weights, see, skin
from ..shading.poses import Placement, Pose
from ..shading.rendering import render
from ..shading.surfaces import Surface
from .faces import Faces

# A laboratory's faults, about as large as Yale B's.
_GLOSS, _SHININESS = 0.08, 32
_BOUNCED = 0.04  # of an image's mean brightness, which returns from the face itself
_DRIFT_DEGREES, _DRIFT_PIXELS = 0.3, 0.7
_FLASH_SPREAD, _NOISE = 0.05, 0.008
_USUAL_ALBEDO = 0.62

PORTRAIT_SHAPE = (320, 280)
_PORTRAIT_SCALE = 10.0  # pixels to a centimetre
_PIVOT = np.array([0.0, -3.0, -7.0])  # the point of the head that stays in a portrait's middle
_PLASTER, _WALL = 0.6, 0.45


def photograph(
    surface: Surface, lights: np.ndarray, seed: int = 0, bounced: float = 0.012
) -> np.ndarray:
    """Renders with a camera's faults: gloss, uneven flashes, bounced light, drift, noise, 8 bits.

    The exposure makes up for half of the skin's darkness, as a photographer's would.
    """
    random = np.random.default_rng(seed)
    images = render(surface, lights)
    rows, columns = surface.albedo.shape
    exposure = 1.1 * (_USUAL_ALBEDO / np.median(surface.albedo[surface.albedo > 0])) ** 0.5
    for image, light in zip(images, unit(lights)):
        halfway = unit(light + 1.001 * FRONTAL).astype(np.float32)
        gloss = _GLOSS * np.maximum(surface.normals @ halfway, 0.5) ** _SHININESS * (image > 0)
        image += gloss + (bounced + _BOUNCED * image.mean()) * surface.albedo
        turn = random.normal(0, _DRIFT_DEGREES)
        drift = cv2.getRotationMatrix2D((columns / 2, rows / 2), turn, 1)
        drift[:, 2] += random.normal(0, _DRIFT_PIXELS, 2)
        moved = cv2.warpAffine(image, drift, (columns, rows), borderMode=cv2.BORDER_REPLICATE)
        noise = _NOISE * random.standard_normal(image.shape, np.float32)
        image[:] = moved * exposure * random.normal(1, _FLASH_SPREAD) + noise
    return np.rint(np.clip(images, 0, 1) * 255) / np.float32(255)


def portrait(
    seed: int | None,
    yaw: float = 0,
    light: ArrayLike = (0, 0.3, 1),
    pitch: float = 0,
    roll: float = 0,
    ambient: float = 0.3,
) -> np.ndarray:
    """A built-in person's whole head before a wall, as an sRGB photograph. None is the mannequin.

    `ambient` is the diffuse fill, relative to the lamp on a surface that faces it.
    """
    rows, columns = 2 * PORTRAIT_SHAPE[0], 2 * PORTRAIT_SHAPE[1]  # averaged down, for smooth edges
    placement = Placement(Pose(yaw, pitch, roll).rotation, 2 * _PORTRAIT_SCALE, np.zeros(3))
    middle = np.array([columns - 1, rows + 40, 0]) / 2
    placement = placement._replace(origin=middle - placement.to_pixels(_PIVOT))
    view = see(head_model().vertices(random_weights(seed)), placement, (rows, columns))
    lamp = render(Surface(np.ones((rows, columns)), view.normals, view.height), unit(light))[0]
    shading = resize((lamp + ambient) * view.raster.mask, PORTRAIT_SHAPE)[..., None]
    covered = resize(view.raster.mask.astype(np.float32), PORTRAIT_SHAPE)[..., None]
    albedo = np.full(3, _PLASTER)
    if seed is not None:
        albedo = to_linear(resize(view.colours(skin(seed)), PORTRAIT_SHAPE))
    return to_srgb(albedo * shading + _WALL * (1 - covered))


def synthetic_faces(people: int = 10, seed: int = 0) -> Faces:
    """A seeded population under Yale B's 64 lights. Person k is `head(1000 * seed + k)`."""
    lights = yale_lights()
    seeds = range(1000 * seed + 1, 1000 * seed + people + 1)
    images = np.concatenate(each(lambda own: photograph(head(own), lights, own), seeds, local=True))
    names = np.repeat([f"synthetic{k:02}" for k in range(1, people + 1)], len(lights))
    return Faces(images, names, np.tile(lights, (people, 1)), synthetic=True)
