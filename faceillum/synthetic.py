"""The built-in data: procedural people, photographed as Yale B was."""

import cv2
import numpy as np

from .directions import FRONTAL, unit, yale_lights
from .faces import Faces
from .head import head
from .rendering import render
from .surfaces import Surface


def photograph(surface: Surface, lights: np.ndarray, seed: int = 0, room_light: float = 0.012) -> np.ndarray:
    """Renders with a camera's faults: gloss, uneven flashes, bounced light, drift, noise and 8 bits."""
    random = np.random.default_rng(seed)
    images = render(surface, lights)
    rows, columns = surface.albedo.shape
    for image, light in zip(images, unit(lights)):
        highlight = np.maximum(surface.normals @ unit(light + 1.001 * FRONTAL).astype(np.float32), 0.5) ** 32
        image += 0.08 * highlight * (image > 0) + (room_light + 0.04 * image.mean()) * surface.albedo
        drift = cv2.getRotationMatrix2D((columns / 2, rows / 2), random.normal(0, 0.3), 1)
        drift[:, 2] += random.normal(0, 0.7, 2)
        moved = cv2.warpAffine(image, drift, (columns, rows), borderMode=cv2.BORDER_REPLICATE)
        image[:] = moved * random.normal(1.1, 0.05) + 0.008 * random.standard_normal(image.shape, np.float32)
    return np.rint(np.clip(images, 0, 1) * 255) / np.float32(255)


def synthetic_faces(people: int = 10, seed: int = 0) -> Faces:
    """A seeded population under Yale B's 64 lights. Person k has the surface `head(1000 * seed + k)`."""
    lights = yale_lights()
    seeds = 1000 * seed + np.arange(1, people + 1)
    images = np.concatenate([photograph(head(own), lights, own) for own in seeds])
    names = np.repeat([f"synthetic{k:02}" for k in range(1, people + 1)], len(lights))
    return Faces(images, names, np.tile(lights, (people, 1)), synthetic=True)
